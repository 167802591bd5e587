package workload

import (
	"cmp"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// chartLabel is a chart's name and version, as Helm's conventions have a chart label its objects.
var chartLabel = regexp.MustCompile(`^(.+?)-v?\d+\.\d+\.\d+`)

// chartOf ignores the label on a manifest that was rendered once, which has no values to change.
func chartOf(meta *metav1.ObjectMeta) string {
	parts := chartLabel.FindStringSubmatch(cmp.Or(meta.Labels["helm.sh/chart"], meta.Labels["chart"]))
	if parts == nil || !slices.Contains([]Manager{Helm, FluxHelmRelease, ArgoCD}, ownerOf(meta).Manager) {
		return ""
	}
	return parts[1]
}
