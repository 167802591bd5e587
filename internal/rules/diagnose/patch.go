package diagnose

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// operation is one step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// patchKnobs returns a command that sets the knobs, or "" if that cannot be done. It names only the words
// that change: the rest of a command line may hold a secret. It fails if the workload has changed since.
func patchKnobs(w *workload.Workload, container string, settings ...knob.Setting) string {
	containers := w.Template.Spec.Containers
	index := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == container })
	if index < 0 || len(settings) == 0 || w.Ref.Kind == v1alpha1.KindPod {
		return ""
	}
	path, before := fmt.Sprintf("/spec/template/spec/containers/%d", index), &containers[index]
	patch := []operation{{"test", "/metadata/generation", w.Generation}}
	for _, s := range settings {
		after := before.DeepCopy()
		if knob.Set(after, s.Name, s.Value) != nil {
			return ""
		}
		patch = slices.Concat(patch, listPatch(path+"/command", before.Command, after.Command),
			listPatch(path+"/args", before.Args, after.Args), listPatch(path+"/env", before.Env, after.Env))
		before = after
	}
	// Strings, numbers and API types always marshal.
	text, _ := json.Marshal(patch)
	return fmt.Sprintf("kubectl patch %s --type json -p %s", w.KubectlArgs(), shellWord(string(text)))
}

// listPatch handles what setting one knob does: it adds one item, or changes some in place.
func listPatch[T string | corev1.EnvVar](path string, before, after []T) (patch []operation) {
	if len(before) == 0 && len(after) > 0 {
		return []operation{{"add", path, after}}
	}
	for i := range after {
		switch {
		case i < len(before) && equality.Semantic.DeepEqual(before[i], after[i]):
		case len(after) > len(before):
			return []operation{{"add", fmt.Sprintf("%s/%d", path, i), after[i]}}
		default:
			patch = append(patch, operation{"replace", fmt.Sprintf("%s/%d", path, i), after[i]})
		}
	}
	return patch
}

// rateLimitFlag matches the usual names of a Kubernetes client's limits, and not those of a cloud API's.
var rateLimitFlag = regexp.MustCompile(`^--?((kube|k8s|kubernetes)-)?((api|client|rest-config)-)?(qps|burst)$`)

// raiseRateLimit returns a command that raises the limits that the container's own flags set, if they set any.
func raiseRateLimit(s *snapshot.Snapshot, container string) string {
	const factor, least = 5, 50
	c := workload.Container(&s.Workload.Template.Spec, container)
	var raised []knob.Setting
	for _, word := range slices.Concat(c.Command, c.Args) {
		flag, _, _ := strings.Cut(word, "=")
		value, _, _ := knob.Lookup(c, v1alpha1.KnobName(flag))
		if limit, err := strconv.ParseFloat(value, 32); err == nil && limit > 0 && rateLimitFlag.MatchString(flag) {
			raised = append(raised, knob.Setting{Name: v1alpha1.KnobName(flag), Value: strconv.FormatFloat(max(factor*limit, least), 'f', 0, 64)})
		}
	}
	return patchKnobs(s.Workload, container, raised...)
}
