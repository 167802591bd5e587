package electionlog

import "sync"

const (
	// Messages of client-go, the two Java clients and their callers.
	saysAttempting term = iota
	saysAcquired
	saysRenewed
	saysRenewalFailed
	saysCallFailed
	saysUpdateFailed
	saysFastPathFailed
	saysReleaseFailed
	saysHeldByAnother
	saysLost
	saysStoppedLeading
	saysThrottled
	saysInvalidTimings
	saysInvalidLock
	saysNoNamespace
	saysStopping
	saysSignal

	// Messages of operator-lib.
	saysTryingForLife
	saysLeaderForLife
	saysWaitingForLife
	saysLockLookedUp
	saysOwnerless
	saysHolderDead
	saysHolderUnknown

	// Errors.
	errConflict
	errBridgeConflict
	errExists
	errReleasing
	errDatastoreFull
	errInvalidName
	errNoLeaseAPI
	errClientCertificate
	errPlatform
	errWebhookDenied
	errWebhookFailed
	errForbidden
	errUnauthorized
	errAnonymous
	errNamespaceNamed
	errNotFound
	errEmptyNamespace
	errInvalidDuration
	errLimiterFull
	errLimiter
	errServer
	errUnreachable
	errTimeout
	errCancelled
	errDeadline

	// Context, and the labels that names follow.
	electionLogger
	mentionsElection
	rejectsCredentials
	otherSubject
	labelDelay
	labelLock
	labelJavaLock
	labelPath
	labelObject
	labelUser
	labelNamespace
	labelSource

	termCount
)

var (
	messageTerms      = termSet(1<<(saysHolderUnknown+1) - 1)
	errorMessageTerms = setOf(saysCallFailed, saysUpdateFailed, saysFastPathFailed)
)

var wording = sync.OnceValue(func() *matcher { return newMatcher(&phrases) })

var phrases = [termCount][]string{
	saysAttempting: {"attempting to acquire leader lease"},
	saysAcquired:   {"successfully acquired lease", "successfully acquired leader lease"},
	// From v0.38, a leader can be set to stop its work after a failed renewal, and to recover if the Lease is still its own.
	saysRenewed:       {"successfully renewed lease", "successfully recovered lease"},
	saysRenewalFailed: {"failed to renew lease", "seconds while renewing lock"},
	saysCallFailed: {
		"error retrieving resource lock", "error retrieving lease lock", "failed to update lock:",
		"error initially creating leader election record", "error initially creating lease lock",
		"exception occurred while acquiring lock 'leaselock", "exception occurred while acquiring lock 'configmaplock",
		"exception occurred while renewing lock", "exception during leader election",
		"unknown error trying to get configmap", "unknown error creating configmap",
		"when creating configmap lock", "when creating endpoints lock", "when creating lease lock",
		"when updating configmap lock", "when updating endpoints lock", "when updating lease lock",
		"error processing tryacquireorrenew",
	},
	saysUpdateFailed: {"failed to update lease", "failed to update lock"},
	// v0.30 and v0.31 have the misspelling.
	saysFastPathFailed: {"update lock optimitically", "update lock optimistically", "update lease optimistically"},
	saysReleaseFailed:  {"failed to release lock", "failed to release lease", "exception occurred while releasing lock"},
	saysHeldByAnother:  {"and has not yet expired", "lease lock changed holder", "lease lock was deleted"},
	saysLost: {
		"leader election lost", "leaderelection lost", "leader election lock lost", "lost leader election",
		"lost the leadership", "stopped being a leader", "giving up on recovering leader lease", "stopped attempting to recover leader lease",
	},
	saysStoppedLeading: {"stopped leading", "lost master", "leader lost"},
	saysThrottled:      {"client-side throttling", "throttling request took"},
	saysInvalidTimings: {
		"leaseduration must be greater than", "renewdeadline must be greater than", "retryperiod must be greater than",
	},
	saysInvalidLock: {
		"lock is removed, migrate to", "invalid lock-type", "resourcelock value must be", "leaderelection.resourcelock: ",
		"leaderelection.resourcename: ", "leaderelectionid must be configured",
	},
	saysNoNamespace: {"unable to find leader election namespace", "please specify leaderelectionnamespace"},
	saysStopping:    {"requested to terminate", "stopping and waiting for", "stop sequence was engaged"},
	saysSignal: {
		"sigterm", "sigint", "signal 15", "signal: 15", "shutdown signal", "termination signal", "received termination",
		"signal terminated", "signal: terminated", "signal=terminated", `signal="terminated`, `signal":"terminated`,
		`signal": "terminated`,
	},

	saysTryingForLife:  {"trying to become the leader."},
	saysLeaderForLife:  {"became the leader.", "continuing as the leader."},
	saysWaitingForLife: {"not the leader. waiting."},
	saysLockLookedUp:   {"found existing lock", "no pre-existing lock was found"},
	saysOwnerless:      {"leader lock configmap must have exactly one owner reference"},
	saysHolderDead: {
		"leader pod has been deleted, waiting for garbage collection",
		"pod with leader lock has been evicted", "pod with leader lock has been preempted",
	},
	saysHolderUnknown: {
		"leader lock configmap owner reference must be a pod", "pod with leader lock was running has been 'notready'",
	},

	errConflict: {
		"the object has been modified", "operation cannot be fulfilled",
		"received 409 when", "code=409", "code: 409", `"code":409`, "(409)", "409 conflict", "'conflict'",
	},
	errBridgeConflict: {"leaseguard-bridge: the lease has changed", "leaseguard-bridge: the lease is held"},
	errReleasing:      {"leaseguard-bridge: the lease will be released"},
	errExists:         {"already exists"},
	errDatastoreFull:  {"database space exceeded", "etcdserver: no space", "database or disk is full", "no space left on device"},
	errInvalidName: {
		"metadata.name: invalid value", "invalid resource name", `invalid namespace "`, "name or generatename is required",
		// Only after the empty name itself: an update gives the same error when an earlier call has failed.
		"/: resource name may not be empty",
	},
	errNoLeaseAPI: {"could not find the requested resource", `no matches for kind "lease"`},
	errClientCertificate: {
		"remote error: tls: bad certificate", "remote error: tls: expired certificate", "remote error: tls: revoked certificate",
		"remote error: tls: unknown certificate", "remote error: tls: certificate required",
	},
	errPlatform: {
		"is managed and the request", "managed-namespaces-limitation", "gke warden", "gkeautopilot authz",
		"exceeded quota", "failed quota", "status unknown for quota", "because it is being terminated",
		"validatingadmissionpolicy '",
	},
	errWebhookDenied: {`admission webhook "`},
	errWebhookFailed: {"failed calling webhook", "failed calling admission webhook"},
	errForbidden: {
		"is forbidden", "message: forbidden", "exception: forbidden", "reason: forbidden", " as forbidden", "'forbidden'",
		"received 403 when", "code=403", "code: 403", "code 403", `"code":403`, "(403)", "403 forbidden", "403, message=",
	},
	errUnauthorized: {
		"unauthorized", "asked for the client to provide credentials", "must be logged in to the server",
		"received 401 when", "code=401", "code: 401", "code 401", `"code":401`, "(401)",
	},
	errAnonymous:       {`user "system:anonymous"`},
	errNamespaceNamed:  {`namespaces "`},
	errNotFound:        {`" not found`},
	errEmptyNamespace:  {"an empty namespace may not be set"},
	errInvalidDuration: {"leasedurationseconds: invalid value"},
	errLimiterFull:     {"would exceed context deadline"},
	errLimiter:         {"client rate limiter wait returned an error"},
	errServer: {
		"etcdserver: ", "etcd cluster is unavailable",
		"rpc error: code = unavailable", "rpc error: code = deadlineexceeded", "rpc error: code = unknown",
		"too many requests", "apiserver is shutting down", "apiserver not ready", "not yet ready to handle request",
		"currently unable to handle the request", "unable to return a response in the time allotted",
		"request did not complete within", "could not be completed at this time", "an error on the server (",
		"internal error occurred", "internal server error", "service unavailable", "bad gateway", "gateway timeout",
		"storage is (re)initializing", "code=429", "code=500", "code=502", "code=503", "code=504",
		"received 429 when", "received 500 when", "received 503 when", "received 504 when", "database is locked",
	},
	errUnreachable: {
		"dial tcp", "connection refused", "connection reset", "no route to host", "network is unreachable", "no such host",
		"server misbehaving", "broken pipe", "use of closed network connection", "x509: ", "tls: ", ": eof", "unexpected eof",
		"proxyconnect tcp", "server gave http response to https client", "java.net.connectexception",
		"java.net.unknownhostexception", "javax.net.ssl.", "connect timed out", "econnrefused", "econnreset", "cannot connect to host",
	},
	errTimeout: {
		"client.timeout exceeded", "i/o timeout", "handshake timeout", "timeout awaiting", "handler timeout",
		"request timed out", "connection timed out", "read timed out", "timeoutexception:", "concurrent.timeoutexception",
		"interruptedioexception: timeout", "the timeout period of", "http2: client connection lost",
		"http2: server sent goaway", "http2: no cached connection", "http2: client connection force closed", "stream error: stream id",
		"request canceled while waiting", "timeouterror", "etimedout",
	},
	errCancelled: {"context canceled", "context cancelled", "operation was canceled", "lang.interruptedexception"},
	errDeadline:  {"context deadline exceeded", ": context dead"},

	electionLogger: {"leaderelection.go", "leaderelector", `"leaderelection"`, "=leaderelection"},
	// Any library's words for an election or for its lock, and kubeadm's for a bootstrap token.
	mentionsElection: {
		"leader", "leadership", "lease", "election", "leaderelection.", "leaderelector", "leader-elect", "leader_elect", "leaselock",
		"leaderelection", "leaderelection/", "leadershipcontroller", "kubernetesleadershipcontroller",
		"/leases", "leases.coordination.k8s.io", "jws sign", "is invalid for this cluster", "has joined the cluster",
	},
	rejectsCredentials: {"unable to authenticate the request"},
	// Node heartbeats and Events are reported in an election's words.
	otherSubject: {
		"/kube-node-lease/", "/leases/apiserver-", "server rejected event", "unable to write event", "could not construct reference",
		"event(v1.objectreference", "event occurred",
	},
	labelDelay:     {"waited for ", "request took ", "delay=", `"delay":`},
	labelLock:      {" lock=", "\tlock=", `"lock":`},
	labelJavaLock:  {"leaselock: ", "configmaplock: "},
	labelPath:      {"/v1/namespaces/"},
	labelObject:    {`leases.coordination.k8s.io "`, `configmaps "`, `endpoints "`},
	labelUser:      {`user "`},
	labelNamespace: {`in the namespace "`},
	labelSource:    {`"syslog_identifier":`, `"pod_name":`},
}

// Words that are too common to look for in every line. They have a matcher of their own, and so their own numbers.
const (
	wordReceived term = iota
	wordAboutAnother
	wordTrouble
	wordLost
	wordLock
	wordStandby
	wordNotKubernetes
	wordTokenUnknown
	wordJoined
)

var commonWording = sync.OnceValue(func() *matcher { return newMatcher(&commonPhrases) })

var commonPhrases = [termCount][]string{
	wordReceived: {
		"received", "receive", "receiving", "got", "caught", "captured", "trapped", "handling", "handled", "detected",
		"shutting down", "exiting", "terminating", "stopping",
	},
	// Supervisors report signals to other processes, and programs say what they would do on one.
	wordAboutAnother: {
		"killing", "killed", "sending", "sent", "forwarding", "child", "subprocess", "worker", "container", "job", "process", "sidecar",
		"registered", "registering", "installed", "installing", "waiting for", "listening for", "ignoring", "when",
	},
	wordTrouble: {
		"error", "failed", "failure", "unable to", "cannot", "could not", "couldn't", "exception", "exception:", "timed out", "fatal",
	},
	wordLost: {
		"lost leader", "lost the leader", "leadership lost", "leadership was lost", "lose leadership", "losing leadership", "lost lease",
		"lost the lease", "lease lost", "no longer leader", "no longer the leader", "no longer leading", "leadership revoked",
	},
	// "leader" and "lease" alone are also the words of databases, queues and DHCP.
	wordLock: {
		"leader election", "leaderelection", "leaderelection.", "leaderelection/", "leaderelector", "leadershipcontroller",
		"kubernetesleadershipcontroller", "leader_election", `"leader-election"`, "[leader-election]", "\tleader-election\t",
		"leader elector", "leadership", "leader lease", "leader lock",
		"lease lock", "leaselock", "lease resource", "become leader", "become the leader", "became leader", "became the leader",
		"acquire lease", "acquire the lease", "acquiring lease", "renew lease", "renew the lease", "renewing lease", "lease renewal",
		"/leases/", `leases.coordination.k8s.io "`, `create resource "leases"`,
	},
	wordStandby: {"failed to acquire lease", "held by", "another instance", "already exists"},
	wordNotKubernetes: {
		"raft", "raft.", "leadership transfer", "local-member-id", "partition", "zookeeper", "vault", "lease_id", "/creds/", "dhcp", "dhclient",
		"node lease", "kube-node-lease", "ensure lease exists", "flannel",
	},
	wordTokenUnknown: {"not find a jws signature", "not yet contain a jws signature", "no jws signed token", "is invalid for this cluster"},
	wordJoined:       {"has joined the cluster"},
}

func commonWords(text []byte) (words matches) {
	commonWording().find(text, &words)
	return words
}
