package electionlog

import "sync"

const (
	// Messages of client-go, fabric8 and their callers.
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
	saysNoNamespace
	saysStopping

	// Messages of operator-lib.
	saysTryingForLife
	saysLeaderForLife
	saysWaitingForLife
	saysOwnerless
	saysHolderDead
	saysHolderUnknown

	// Errors.
	errConflict
	errExists
	errReleasing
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
	otherSubject
	labelDelay
	labelLock
	labelJavaLock
	labelPath
	labelObject
	labelUser
	labelNamespace

	termCount
)

var (
	messageTerms      = termSet(1<<(saysHolderUnknown+1) - 1)
	errorMessageTerms = setOf(saysCallFailed, saysUpdateFailed, saysFastPathFailed)
)

var wording = sync.OnceValue(func() *matcher { return newMatcher(&phrases) })

var phrases = [termCount][]string{
	saysAttempting:    {"attempting to acquire leader lease"},
	saysAcquired:      {"successfully acquired lease", "successfully acquired leader lease"},
	saysRenewed:       {"successfully renewed lease"},
	saysRenewalFailed: {"failed to renew lease", "seconds while renewing lock"},
	saysCallFailed: {
		"error retrieving resource lock", "error retrieving lease lock", "failed to update lock:",
		"error initially creating leader election record", "error initially creating lease lock",
		"exception occurred while acquiring lock 'leaselock", "exception occurred while acquiring lock 'configmaplock",
		"exception occurred while renewing lock", "exception during leader election",
		"unknown error trying to get configmap", "unknown error creating configmap",
	},
	saysUpdateFailed: {"failed to update lease", "failed to update lock"},
	// v0.30 and v0.31 have the misspelling.
	saysFastPathFailed: {"update lock optimitically", "update lock optimistically", "update lease optimistically"},
	saysReleaseFailed:  {"failed to release lock", "failed to release lease", "exception occurred while releasing lock"},
	saysHeldByAnother:  {"and has not yet expired"},
	saysLost: {
		"leader election lost", "leaderelection lost", "leader election lock lost", "lost leader election",
		"lost the leadership", "stopped being a leader",
	},
	saysStoppedLeading: {"stopped leading", "lost master", "leader lost"},
	saysThrottled:      {"client-side throttling", "throttling request took"},
	saysInvalidTimings: {
		"leaseduration must be greater than", "renewdeadline must be greater than", "retryperiod must be greater than",
	},
	saysNoNamespace: {"unable to find leader election namespace", "please specify leaderelectionnamespace"},
	saysStopping: {
		"sigterm", "sigint", "shutdown signal", "termination signal", "received termination", "requested to terminate",
		"signal terminated", "signal: terminated", "signal=terminated", `signal="terminated`, `signal":"terminated`,
		`signal": "terminated`, "stopping and waiting for", "stop sequence was engaged",
	},

	saysTryingForLife:  {"trying to become the leader."},
	saysLeaderForLife:  {"became the leader.", "continuing as the leader."},
	saysWaitingForLife: {"not the leader. waiting."},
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
		"leaseguard-bridge: the lease has changed", "leaseguard-bridge: the lease is held",
	},
	errReleasing: {"leaseguard-bridge: the lease will be released"},
	errExists:    {"already exists"},
	errPlatform: {
		"is managed and the request", "managed-namespaces-limitation", "gke warden", "gkeautopilot authz",
		"exceeded quota", "failed quota", "status unknown for quota", "because it is being terminated",
		"validatingadmissionpolicy '", "database space exceeded",
	},
	errWebhookDenied: {`admission webhook "`},
	errWebhookFailed: {"failed calling webhook", "failed calling admission webhook"},
	errForbidden:     {"is forbidden", "code=403", "message: forbidden"},
	errUnauthorized: {
		"unauthorized", "asked for the client to provide credentials", "must be logged in to the server", "code=401",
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
	},
	errUnreachable: {
		"dial tcp", "connection refused", "connection reset", "no route to host", "network is unreachable", "no such host",
		"server misbehaving", "broken pipe", "use of closed network connection", "x509: ", "tls: ", ": eof", "unexpected eof",
		"proxyconnect tcp", "server gave http response to https client", "java.net.connectexception",
		"java.net.unknownhostexception", "javax.net.ssl.", "connect timed out",
	},
	errTimeout: {
		"client.timeout exceeded", "i/o timeout", "handshake timeout", "timeout awaiting", "handler timeout",
		"request timed out", "connection timed out", "read timed out", "timeoutexception:", "concurrent.timeoutexception",
		"interruptedioexception: timeout", "the timeout period of", "http2: client connection lost",
		"http2: server sent goaway", "http2: no cached connection", "http2: client connection force closed", "stream error: stream id",
	},
	errCancelled: {"context canceled", "context cancelled", "operation was canceled", "lang.interruptedexception"},
	errDeadline:  {"context deadline exceeded"},

	electionLogger: {"leaderelection.go", "leaderelector", `"leaderelection"`, "=leaderelection"},
	// Node heartbeats and Events are reported in an election's words.
	otherSubject: {
		"/kube-node-lease/", "server rejected event", "unable to write event", "could not construct reference",
		"event(v1.objectreference", "event occurred",
	},
	labelDelay:     {"waited for ", "request took ", "delay=", `"delay":`},
	labelLock:      {" lock=", "\tlock=", `"lock":`},
	labelJavaLock:  {"leaselock: ", "configmaplock: "},
	labelPath:      {"/v1/namespaces/"},
	labelObject:    {`leases.coordination.k8s.io "`, `configmaps "`, `endpoints "`},
	labelUser:      {`user "`},
	labelNamespace: {`in the namespace "`},
}
