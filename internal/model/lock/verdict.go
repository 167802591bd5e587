package lock

// Standing is a judgement on a lock's holder.
type Standing int

// Only Dead permits a delete or a release.
const (
	Unverifiable Standing = iota
	// Held has a live holder.
	Held
	// Healing will be adopted or removed without help, or has nobody waiting for it.
	Healing
	// Stopping has lost its pod, whose kubelet is being given the time to stop the process.
	Stopping
	// Dead has a holder that is proven dead.
	Dead
)

// Proof is what would settle an Unverifiable lock.
type Proof int

// The proofs.
const (
	// ProofByHand: only a person can tell.
	ProofByHand Proof = iota
	// ProofNodeOff: the node's return, or its out-of-service taint.
	ProofNodeOff
	// ProofPodGone: the kubelet finishing the pod's deletion.
	ProofPodGone
	// ProofRestart: replacing every candidate that is older than the lock.
	ProofRestart
	// ProofMachineOff: a person seeing that a machine is off, which no Node stands for any longer.
	ProofMachineOff
)

// Verdict is a standing with its grounds.
type Verdict struct {
	Standing Standing
	Why      string
	Missing  Proof
	// Node is the node that the missing proof is about.
	Node string
}
