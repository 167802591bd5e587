package packaging

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
)

// apiReference gives each CRD a page, and each object in its schema a table of its fields.
func apiReference(s *source) (Files, error) {
	return Files{"docs/api.md": s.guards.reference("API reference"), "docs/api-policy.md": s.policies.reference("API reference: policies")}, nil
}

func (c *crd) reference(title string) []byte {
	var page strings.Builder
	scope := map[apiextensionsv1.ResourceScope]string{apiextensionsv1.NamespaceScoped: "namespaced", apiextensionsv1.ClusterScoped: "cluster-scoped"}
	fmt.Fprintf(&page, "<!-- Generated from the CRD by `make generate`. Do not edit. -->\n# %s\n\nKind `%s` in `%s/%s`, %s. `kubectl explain %s` gives the same text.\n\n%s\n",
		title, c.Spec.Names.Kind, c.Spec.Group, c.version(), scope[c.Spec.Scope], c.Spec.Names.Singular, oneLine(c.schema().Description))
	for _, part := range []string{"spec", "status"} {
		writeObject(&page, part, c.schema().Properties[part])
	}
	return []byte(page.String())
}

func writeObject(page *strings.Builder, path string, object apiextensionsv1.JSONSchemaProps) {
	fmt.Fprintf(page, "\n## %s\n\n| Field | Type | Meaning |\n|---|---|---|\n", path)
	var nested []string
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := object.Properties[name]
		kind := typeOf(field)
		// Conditions and selectors have the shape that all of Kubernetes shares.
		if len(element(field).Properties) > 0 && name != "conditions" && !strings.HasSuffix(strings.ToLower(name), "selector") {
			nested = append(nested, name)
			kind = fmt.Sprintf("[%s](#%s)", kind, strings.ToLower(strings.ReplaceAll(path+name, ".", "")))
		}
		meaning := append([]string{oneLine(field.Description)}, constraints(field, slices.Contains(object.Required, name) && strings.HasPrefix(path, "spec"))...)
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", name, kind, cell(strings.Join(meaning, " ")))
	}
	for _, name := range nested {
		writeObject(page, path+"."+name, element(object.Properties[name]))
	}
}

func element(field apiextensionsv1.JSONSchemaProps) apiextensionsv1.JSONSchemaProps {
	if field.Items != nil {
		return *field.Items.Schema
	}
	return field
}

func typeOf(field apiextensionsv1.JSONSchemaProps) string {
	var values []string
	for _, value := range field.Enum {
		values = append(values, "`"+literal(value)+"`")
	}
	switch {
	case field.Items != nil:
		return "list of " + typeOf(element(field))
	case values != nil:
		return strings.Join(values, ", ")
	case field.Format == "date-time":
		return "time"
	}
	return field.Type
}

func constraints(field apiextensionsv1.JSONSchemaProps, required bool) (notes []string) {
	if required {
		notes = append(notes, "**Required.**")
	}
	if field.Default != nil && field.Type != "object" {
		notes = append(notes, "Default `"+literal(*field.Default)+"`.")
	}
	if field.Minimum != nil && field.Maximum != nil {
		notes = append(notes, fmt.Sprintf("From %v to %v.", *field.Minimum, *field.Maximum))
	}
	if field.MaxItems != nil {
		notes = append(notes, fmt.Sprintf("At most %d.", *field.MaxItems))
	}
	for _, rule := range field.XValidations {
		notes = append(notes, fmt.Sprintf("Refused with: *%s*.", strings.TrimLeft(rule.FieldPath+" "+rule.Message, ". ")))
	}
	return notes
}

func literal(value apiextensionsv1.JSON) string { return strings.Trim(string(value.Raw), `"`) }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// cell keeps text from being read as a table's border or as HTML.
var cell = strings.NewReplacer("|", `\|`, "<", "&lt;", "-* ", `-\* `).Replace
