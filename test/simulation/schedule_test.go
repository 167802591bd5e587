package simulation

import (
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
)

// naming is how a workload's pods get their hostnames.
type naming int

const (
	// randomNames is a Deployment, which surges.
	randomNames naming = iota
	// ordinalNames is a StatefulSet, whose next pod has the same name on any node.
	ordinalNames
	// nodeNames is a DaemonSet under hostNetwork.
	nodeNames
	// fixedNames is a Deployment that sets spec.hostname.
	fixedNames
)

// identity is how a process names itself.
type identity int

const (
	// byHostname is the hostname, and a UUID unless the fleet is Reused.
	byHostname identity = iota
	// suffixed is the hostname and ten random characters, as cilium-operator has.
	suffixed
	// anonymous is a time and a random number, as csi-provisioner has.
	anonymous
	// inherited names no pod, and passes to each later process with that hostname, as if it were kept on a volume.
	inherited
)

type elector int

const (
	clientGo elector = iota
	fabric8
	leaderForLife
)

// fleet describes the controller's workload and its cluster.
type fleet struct {
	Elector  elector
	Replicas int
	Naming   naming
	Identity identity
	// Proxy adds a second container, and the guard does not say which one elects.
	Proxy bool
	// ProxyStreamsLog makes the controller log to a file, which the proxy prints.
	ProxyStreamsLog bool
	// StartLag is how late the runtime may stamp a container's start.
	StartLag time.Duration
	// Reused makes the identity the bare hostname.
	Reused bool
	// Namesake adds a candidate outside the workload, with the first replica's hostname.
	Namesake bool
	// UsesGracePeriod makes a process lead on after SIGTERM, until it is killed.
	UsesGracePeriod bool
	Timings         knob.Timings

	// OldClient reads before every write and waits its own duration, as client-go did before v0.27.
	OldClient bool
	// HalfTimeout gives each call half the renew deadline, as controller-runtime does.
	HalfTimeout   bool
	ReleaseOnExit bool
	JSON          bool
	// Recovers makes a leader that cannot renew stop its work, and resume if the Lease is still its own.
	Recovers bool
	// QuietLog drops client-go's lines.
	QuietLog bool
	// NoLogs means that the API server cannot reach any kubelet.
	NoLogs bool
	// Recognised means that the guard has already told client-go by its log.
	Recognised bool
	Bridged    bool
	// Duration is the stretched lease, which a bridge records.
	Duration time.Duration
	// Shortfall makes standbys wait that much less than a bridge is told, which loosens its bound by as much.
	Shortfall time.Duration

	// Stretched gives the pods the label of a stretch and, unless they are bridged, longer timings in their flags.
	Stretched bool
	// NeverReleases lets the renew deadline in those flags fill most of the lease.
	NeverReleases bool
	// StretchedRetry replaces their retry period, as a stretch does where one flag sets every timing.
	StretchedRetry time.Duration
	SideEffects    v1alpha1.SideEffects
	// Spread puts each pod on a node of its own, if there is one.
	Spread bool
	// StandbyOperator adds a second replica of LeaseGuard.
	StandbyOperator bool

	// ReadsNodes lets a leader-for-life candidate see that the holder's node is not Ready.
	ReadsNodes       bool
	GarbageCollector bool
	// Skews are the nodes' clock offsets at the start.
	Skews [3]time.Duration
}

var stockTimings = knob.Timings{Lease: 15 * time.Second, Renew: 10 * time.Second, Retry: 2 * time.Second}

const (
	defaultDuration = 137 * time.Second
	// busyRuntime is the longest lag of a start stamp that was seen on real pods.
	busyRuntime = 3 * time.Second
)

type faultKind string

// Faults of the network last for the fault's length.
const (
	stall        faultKind = "stall"
	cut          faultKind = "cut"
	refuse       faultKind = "refuse"
	throttle     faultKind = "throttle"
	unavailable  faultKind = "unavailable"
	slow         faultKind = "slow"
	lateRequests faultKind = "late requests"
	lateReplies  faultKind = "late replies"
	lostReplies  faultKind = "lost replies"
)

// After a kill, the fault's length is how long the victim stays down.
const (
	killController faultKind = "kill controller"
	stopController faultKind = "stop controller"
	killBridge     faultKind = "kill bridge"
	killProxy      faultKind = "kill proxy"
	killOperator   faultKind = "kill operator"
)

// Faults of a node strike the victim's node. They last for the fault's length, or step the clock by it.
const (
	cutNode          faultKind = "cut node"
	stopKubelet      faultKind = "stop kubelet"
	powerOff         faultKind = "power off"
	powerOffAndTaint faultKind = "power off and taint"
	clockAhead       faultKind = "clock ahead"
	stepClockForward faultKind = "step clock forward"
	stepClockBack    faultKind = "step clock back"
	// holdNodeStatus keeps the kubelet from posting its Node, and so a new boot ID. It still runs and reports its pods.
	holdNodeStatus faultKind = "hold node status"
)

// These strike the API server that the victim is connected to.
const (
	freezeAPIServer faultKind = "freeze API server"
	loseEtcd        faultKind = "lose etcd"
	// lagPodCache keeps it from learning that a token's pod is gone, while it serves and renews its identity Lease.
	lagPodCache faultKind = "lag pod cache"
)

// These trouble only the operator.
const (
	lagWatches    faultKind = "lag watches"
	freezeWatches faultKind = "freeze watches"
	breakWatches  faultKind = "break watches"
	refuseStatus  faultKind = "refuse status writes"
)

const (
	// lagStatus delays by the fault's length the kubelet's reports that are made within it.
	lagStatus    faultKind = "lag status"
	evict        faultKind = "evict"
	deletePod    faultKind = "delete"
	forceDelete  faultKind = "force delete"
	rollOut      faultKind = "roll out"
	scaleDown    faultKind = "scale down"
	toggleBridge faultKind = "toggle bridge"
	annotate     faultKind = "annotate"
)

type victim string

const (
	theLeader   victim = "leader"
	aStandby    victim = "standby"
	theNamesake victim = "namesake"
	// aReplica is any pod but the namesake.
	aReplica victim = "replica"
	// theSamePod is the pod that the fault before struck.
	theSamePod victim = "the same pod"
	// theOperator is each of its replicas.
	theOperator        victim = "operator"
	theActingOperator  victim = "acting operator"
	theStandbyOperator victim = "standby operator"
	everyone           victim = "everyone"
)

type fault struct {
	At     time.Duration
	Kind   faultKind
	Victim victim
	// Resource is the one whose watches suffer.
	Resource string
	Length   time.Duration
}

type schedule struct {
	Seed   uint64
	Fleet  fleet
	Faults []fault
	Length time.Duration
}
