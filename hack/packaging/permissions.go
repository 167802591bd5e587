package packaging

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
)

const (
	securityFile = "docs/security.md"
	tableStart   = "<!-- Generated from the RBAC markers by `make generate`. -->\n"
	tableEnd     = "<!-- End of the generated table. -->\n"
	rbacMarker   = "// +kubebuilder:rbac:"
)

// securityPage refreshes the table that explains each permission, from the comment above its marker.
func securityPage(s *source) (Files, error) {
	table := "| Why | Permissions |\n|---|---|\n"
	err := fs.WalkDir(os.DirFS(s.root), "internal", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		code, err := s.read(path)
		if err != nil {
			return err
		}
		rows, err := permissionRows(string(code))
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		table += rows
		return nil
	})
	if err != nil {
		return nil, err
	}
	page, err := s.read(securityFile)
	if err != nil {
		return nil, err
	}
	before, rest, _ := strings.Cut(string(page), tableStart)
	_, after, found := strings.Cut(rest, tableEnd)
	if !found {
		return nil, fmt.Errorf("%s lacks the lines %q and %q", securityFile, tableStart, tableEnd)
	}
	return Files{securityFile: []byte(before + tableStart + table + tableEnd + after)}, nil
}

func permissionRows(code string) (string, error) {
	var rows strings.Builder
	for paragraph := range strings.SplitSeq(code, "\n\n") {
		var why, grants []string
		for line := range strings.Lines(paragraph) {
			if marker, found := strings.CutPrefix(line, rbacMarker); found {
				grants = append(grants, describeGrant(strings.TrimSpace(marker)))
			} else if comment, found := strings.CutPrefix(line, "// "); found {
				why = append(why, comment)
			}
		}
		if grants == nil {
			continue
		}
		if why == nil {
			return "", fmt.Errorf("no comment says why LeaseGuard needs to %s", grants[0])
		}
		fmt.Fprintf(&rows, "| %s | %s |\n", cell(oneLine(strings.Join(why, " "))), strings.Join(grants, "<br>"))
	}
	return rows.String(), nil
}

func describeGrant(marker string) string {
	fields := map[string]string{}
	for field := range strings.SplitSeq(marker, ",") {
		key, values, _ := strings.Cut(field, "=")
		fields[key] = strings.ReplaceAll(values, ";", ", ")
	}
	grant := fmt.Sprintf("%s `%s`", fields["verbs"], fields["resources"])
	if names := fields["resourceNames"]; names != "" {
		grant += " named `" + names + "`"
	}
	if fields["namespace"] != "" {
		grant += " in its own namespace"
	}
	return grant
}
