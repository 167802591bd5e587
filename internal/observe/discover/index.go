package discover

import (
	"regexp"
	"slices"
	"strings"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// nameIndex finds the workloads that a holder may name, without trying each.
type nameIndex struct {
	inNamespace map[string][]*workload.Workload
	// byStem holds each workload under what its pods' hostnames begin with.
	byStem map[string][]*workload.Workload
	// mayUse, if set, says which locks outside its namespace a workload may be given.
	mayUse func(*workload.Workload, lock.Key) bool
}

func indexNames(workloads []*workload.Workload) *nameIndex {
	index := &nameIndex{inNamespace: map[string][]*workload.Workload{}, byStem: map[string][]*workload.Workload{}}
	for _, w := range workloads {
		index.inNamespace[w.Namespace] = append(index.inNamespace[w.Namespace], w)
		stems := []string{w.Ref.Name, w.Template.Spec.Hostname}
		if len(w.Ref.Name) >= generatedPrefix && w.Ref.Kind != v1alpha1.KindPod {
			stems = append(stems, w.Ref.Name[:generatedPrefix])
		}
		for _, stem := range stems {
			if stem != "" {
				index.byStem[stem] = append(index.byStem[stem], w)
			}
		}
	}
	return index
}

// maxHolder is longer than any identity with a hostname in it. A tenant can write far longer ones.
const maxHolder = 400

// mayHold returns the workloads of which a pod, present or past, could be the lock's holder.
func (n *nameIndex) mayHold(l lock.Lock) (found []*workload.Workload) {
	if len(l.Holder()) > maxHolder {
		return nil
	}
	host := lock.ParseIdentity(l.Holder()).Host
	// The longest name wins: a pod of cert-manager is not one of a workload called manager.
	for start := 0; start < len(host) && len(found) == 0; start++ {
		if start > 0 && !isSeparator(host[start-1]) {
			continue
		}
		for _, w := range n.beginning(host[start:]) {
			usable := w.Namespace == l.Namespace || n.mayUse == nil || n.mayUse(w, l.Key)
			if usable && (mayName(w, host) || beginsWithPod(w, host[start:])) && !slices.Contains(found, w) {
				found = append(found, w)
			}
		}
	}
	return found
}

// beginning returns the workloads with whose stem a text begins.
func (n *nameIndex) beginning(text string) (found []*workload.Workload) {
	for end := len(text); end > 0; end-- {
		if end == len(text) || text[end] == '-' || end == generatedPrefix {
			found = append(found, n.byStem[text[:end]]...)
		}
	}
	return found
}

func isSeparator(c byte) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') }

// deploymentPod is stricter than podSuffixes, since any words may follow: Kubernetes draws no vowel for a generated name.
var deploymentPod = regexp.MustCompile(`^-[b-df-hj-np-tv-xz2-9]{6,10}-[b-df-hj-np-tv-xz2-9]{5}($|[^a-z0-9])`)

// beginsWithPod reports whether a text begins with the name of one of a Deployment's pods, whatever follows.
func beginsWithPod(w *workload.Workload, text string) bool {
	rest, found := strings.CutPrefix(text, w.Ref.Name)
	return found && w.Ref.Kind == v1alpha1.KindDeployment && deploymentPod.MatchString(rest)
}
