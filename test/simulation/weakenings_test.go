package simulation

import "time"

const lateBound = 20 * time.Second

var (
	readyIsEnough = edit{"model/lock/holder.go", "case kubelet.Heard < needed:", "case false:"}
	noSilence     = edit{"rules/repair/repair.go", "if proven && exit.Doubtful {", "if false {"}
	noOutliving   = edit{"rules/repair/exit.go", " || e.Outlived(pod)", ""}
)

var weakenings = map[string]weakening{
	"a node that is Ready again has stopped its pods": {[]edit{readyIsEnough}, liveHolders[onReturnedNode], onReturnedNode},
	"a node that still reads Ready has a kubelet":     {[]edit{readyIsEnough}, liveHolders[withoutKubelet], withoutKubelet},
	"a kubelet that sends heartbeats watches its pods": {
		[]edit{{"model/lock/holder.go", "needed := kubeletDelay + ", "needed := "}}, liveHolders[onReturnedNode], "",
	},
	"timestamps say whose exit it was": {
		[]edit{noSilence, noOutliving, {"rules/repair/exit.go", "reportTook < -clockTolerance || ", ""}}, liveHolders[afterClockStep], afterClockStep,
	},
	"a holder with a pod's hostname is in that pod": {
		[]edit{noSilence, noOutliving, {"rules/repair/exit.go", "return !id.Unique || e.LastSeen.RandomName || e.LastSeen.LoggedAcquisition", "return true"}}, liveHolders[asNamesake], asNamesake,
	},
	"a holder with no name is in whichever pod runs": {
		[]edit{noSilence, noOutliving, {"observe/claims.go", "if !showsTerm(log) {", "if false {"}}, anonymousOutsider, asNamesake,
	},
	"no pod inherits an identity that names none": {
		[]edit{{"model/lock/successors.go", "if !seen.Unnamed || e.Identity().Unique {", "if true {"}}, inheritedAndCutOff, "",
	},
	"the container that is guessed holds the Lease": {
		[]edit{noSilence, {"rules/repair/repair.go", "if e.Certainty != snapshot.Known {", "if false {"}}, quietBesideProxy, withNothingAmiss,
	},
	"any exit of the container is proof": {
		[]edit{noSilence, noOutliving, {"rules/repair/exit.go", " || !e.timestampsAgree(pod, run, id, randomName)", ""}}, restartedAndCutOff, withNothingAmiss,
	},
	"a missing pod is proof": {
		[]edit{{"model/lock/holder.go", "range h.Kubelets {", "range h.Kubelets[:0] {"}}, removedAndCutOff, "",
	},
	"a token is refused as soon as its pod is gone": {
		[]edit{
			{"rules/repair/fence.go", "fenceTime = tokenCache + 2*time.Second", "fenceTime = 0 * tokenCache"},
			// The wait for each API server's next heartbeat would cover most of the cache's time by chance.
			{"rules/repair/fence.go", "!server.Last.After(heardAfter) || ", ""},
		}, removedAndWriting, withValidToken,
	},
	"every API server is as healthy as LeaseGuard's": {
		[]edit{
			{"rules/repair/fence.go", "ContainsFunc(s.API.Servers, ", "ContainsFunc(s.API.Servers[:0], "},
			{"act/locks.go", "if confirmed.NeedsAPIServers {", "if false {"},
		}, frozenAPIServer, withValidToken,
	},
	"no controller acts outside its cluster": {
		[]edit{{"model/snapshot/snapshot.go", "cmp.Or(s.Guard.Spec.SideEffects, ", "cmp.Or(v1alpha1.SideEffectsKubernetesOnly, "}}, externalCutOff, withSideEffects,
	},
	"a stretched lease runs out with the original one": {
		[]edit{{"rules/repair/expiry.go", "max(e.Record.Duration, original.Retry+2*original.Renew)", "original.Retry + 2*original.Renew"}}, youngStandby, "",
	},
}
