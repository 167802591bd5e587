package profile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/workload"
)

// For returns one Match for each container that a profile knows.
// With a name, only that profile is used, whatever the image.
func For(w *workload.Workload, name string) ([]Match, error) {
	entries, err := catalog()
	if err != nil {
		return nil, err
	}
	if name == "" {
		return recognise(w, entries), nil
	}
	i := slices.IndexFunc(entries, func(e entry) bool { return e.Name == name })
	if i < 0 {
		return nil, unknownProfile(name, entries)
	}
	if matches := recognise(w, entries[i:i+1]); len(matches) > 0 {
		return matches, nil
	}
	c, err := entries[i].pickContainer(&w.Template)
	if err != nil {
		return nil, err
	}
	return []Match{entries[i].resolve(newSubject(w, c, release{}))}, nil
}

func recognise(w *workload.Workload, entries []entry) []Match {
	var matches []Match
	for i := range w.Template.Spec.Containers {
		c := &w.Template.Spec.Containers[i]
		img := parseImage(c.Image)
		for j := range entries {
			e := &entries[j]
			if !e.describes(c, img) {
				continue
			}
			if r := e.releaseOf(w, c); (&span{Since: e.Since}).presumed(r) {
				matches = append(matches, e.resolve(newSubject(w, c, r)))
				break
			}
		}
	}
	return matches
}

func (e *entry) describes(c *corev1.Container, img image) bool {
	return (len(e.Images) == 0 || slices.ContainsFunc(e.Images, img.is)) &&
		(e.Runs == "" || runs(c, e.Runs)) &&
		!slices.ContainsFunc(e.RunsNot, func(program string) bool { return runs(c, program) })
}

// runs looks for a program or a subcommand on the command line, inside a shell script too.
func runs(c *corev1.Container, program string) bool {
	for _, words := range [][]string{c.Command, c.Args} {
		for _, word := range words {
			for field := range strings.FieldsSeq(word) {
				if path.Base(field) == program && !strings.Contains(field, "=") {
					return true
				}
			}
		}
	}
	return false
}

// releaseOf trusts no tag on a foreign image: a vendor's rebuild has numbers of its own.
func (e *entry) releaseOf(w *workload.Workload, c *corev1.Container) release {
	img := parseImage(c.Image)
	switch {
	case e.VersionFrom != "":
		return releaseIn(c, e.VersionFrom)
	case !slices.ContainsFunc(e.Images, img.is):
		return release{}
	case img.tag == "" && e.VersionLabel:
		return parseRelease(w.Template.Labels["app.kubernetes.io/version"])
	}
	return parseRelease(img.tag)
}

// pickContainer finds the controller in a pod whose images do not tell. It never guesses:
// one container's exit would be taken as proof about another's lock.
func (e *entry) pickContainer(template *corev1.PodTemplateSpec) (*corev1.Container, error) {
	if c := workload.Container(&template.Spec, e.Name); c != nil {
		return c, nil
	}
	if name, certain := workload.ElectingContainer(template); certain {
		return workload.Container(&template.Spec, name), nil
	}
	return nil, fmt.Errorf("cannot tell which container profile %s describes; leave it out, and list spec.locks with their container", e.Name)
}

// unknownProfile suggests the names that have the most runs of three letters in common with the given one.
func unknownProfile(name string, entries []entry) error {
	const run, suggestions = 3, 3
	lower, shared := strings.ToLower(name), map[string]int{}
	var near []string
	for i := range entries {
		known := entries[i].Name
		for at := range len(lower) - run + 1 {
			if strings.Contains(known, lower[at:at+run]) {
				shared[known]++
			}
		}
		if shared[known] > 0 {
			near = append(near, known)
		}
	}
	if len(near) == 0 {
		return fmt.Errorf("no profile is named %q; docs/profiles.md lists them", name)
	}
	slices.SortStableFunc(near, func(a, b string) int { return shared[b] - shared[a] })
	return fmt.Errorf("no profile is named %q; the nearest are %s", name, strings.Join(near[:min(len(near), suggestions)], ", "))
}
