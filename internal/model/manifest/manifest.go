// Package manifest prints objects for a person to apply.
package manifest

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"
)

// YAML returns the objects as documents for `kubectl apply -f -`, without their status.
func YAML(objects ...runtime.Object) string {
	documents := make([]string, len(objects))
	for i, object := range objects {
		// Neither step can fail for a typed API object.
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		utilruntime.Must(err)
		delete(fields, "status")
		document, err := yaml.Marshal(fields)
		utilruntime.Must(err)
		documents[i] = string(document)
	}
	return strings.Join(documents, "---\n")
}

// OneLine rewrites a single document as JSON, which is YAML too. Anything else is returned as it is.
func OneLine(text string) string {
	line, err := yaml.YAMLToJSON([]byte(text))
	if err != nil || text == "" || strings.Contains(text, "\n---\n") {
		return text
	}
	return string(line)
}
