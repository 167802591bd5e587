package electionlog

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// lockName is as much of a lock's name as a line gives.
type lockName struct{ namespace, name string }

func lockFromKey(key string) lockName {
	namespace, name, _ := strings.Cut(key, "/")
	return lockName{namespace: namespace, name: name}
}

func (l lockName) complete() bool { return l.namespace != "" && l.name != "" }

// mayBe says that nothing known of the two locks tells them apart.
func (l lockName) mayBe(other lockName) bool {
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	return agree(l.namespace, other.namespace) && agree(l.name, other.name)
}

func (l lockName) filledFrom(other lockName) lockName {
	if !l.mayBe(other) {
		return l
	}
	return lockName{namespace: cmp.Or(l.namespace, other.namespace), name: cmp.Or(l.name, other.name)}
}

// validated drops the parts that Kubernetes would not accept.
func (l lockName) validated() lockName {
	if len(validation.IsDNS1123Label(l.namespace)) > 0 {
		l.namespace = ""
	}
	if len(validation.IsDNS1123Subdomain(l.name)) > 0 {
		l.name = ""
	}
	return l
}

func (l lockName) String() string {
	if !l.complete() {
		return ""
	}
	return l.namespace + "/" + l.name
}

// lockOf finds the lock of an entry, from the elector's own words or else from the error that it quotes.
func lockOf(e *entry, message term) lockName {
	if lock := lockAfter(e, message); lock.complete() {
		return lock
	}
	if lock := lockInField(e); lock.complete() {
		return lock
	}
	if lock := pair(e.after(labelJavaLock), " - "); lock.complete() {
		return lock
	}
	if !e.hasAny(errorMessageTerms | setOf(saysThrottled, saysReleaseFailed)) {
		return lockName{}
	}
	return lockInError(e)
}

func lockInError(e *entry) lockName {
	for _, resource := range []string{"/leases/", "/configmaps/", "/endpoints/"} {
		if lock := pair(e.after(labelPath), resource); lock.complete() {
			return lock
		}
	}
	lock := lockName{namespace: quotedName(e.after(labelNamespace)), name: quotedName(e.after(labelObject))}
	if lock.namespace == "" {
		lock.namespace = cmp.Or(quotedName(e.after(errNamespaceNamed)), name(e.after(labelPath)))
	}
	return lock
}

func lockAfter(e *entry, message term) lockName {
	rest := e.after(message)
	return pair(rest[len(leading(rest, func(c byte) bool { return c == ' ' })):], "/")
}

func lockInField(e *entry) lockName { return pair(value(e.after(labelLock)), "/") }

// pair reads a namespace, the separator and a name.
func pair(b []byte, separator string) lockName {
	rest := b[len(leadingName(b)):]
	if !hasPrefix(rest, separator) {
		return lockName{}
	}
	rest = rest[len(separator):]
	if end := len(leadingName(rest)); end < len(rest) && (rest[end] == '/' || rest[end] == '_' || rest[end] == '>' || isLetter(rest[end])) {
		return lockName{} // A longer path, such as a Vault lease's, or a name that is invalid or cut off.
	}
	return lockName{namespace: name(b), name: name(rest)}
}

func name(b []byte) string {
	// The first attempt is logged as "NAMESPACE/NAME...".
	text := bytes.TrimRight(leadingName(b), ".")
	if len(text) > validation.DNS1123SubdomainMaxLength {
		return ""
	}
	return string(text)
}

// quotedName reads a name only if it is the whole of what was quoted.
func quotedName(b []byte) string {
	b = value(b)
	if !hasPrefix(b[len(leadingName(b)):], `"`) {
		return ""
	}
	return name(b)
}

func webhookOf(e *entry) string {
	return cmp.Or(quotedName(e.after(errWebhookFailed)), quotedName(e.after(errWebhookDenied)))
}

func ownerOf(e *entry) string {
	_, rest, _ := bytes.Cut(e.text, []byte("LockOwner"))
	return name(value(rest))
}

var (
	lockVerbs     = []string{"create", "get", "patch", "update"}
	lockResources = []string{"leases", "configmaps", "endpoints"}
)

const maxUserBytes = len("system:serviceaccount::") + validation.DNS1123LabelMaxLength + validation.DNS1123SubdomainMaxLength

// refusal is the part of RBAC's answer that a lockName does not hold.
type refusal struct {
	user, resource string
	// verbs has a bit for each of lockVerbs.
	verbs uint8
}

// refusalOf reads `User "USER" cannot VERB resource "RESOURCE"`.
func refusalOf(e *entry) refusal {
	rest := value(e.after(labelUser))
	user := leading(rest, func(c byte) bool { return isNameByte(c) || isLetter(c) || c == ':' || c == '@' || c == '_' })
	rest, found := bytes.CutPrefix(value(rest[len(user):]), []byte("cannot "))
	if !found || len(user) > maxUserBytes {
		return refusal{}
	}
	verb := leadingName(rest)
	resource := leading(value(bytes.TrimPrefix(rest[len(verb):], []byte(" resource"))), isLetter)

	verbIndex, resourceIndex := slices.Index(lockVerbs, string(verb)), slices.Index(lockResources, string(resource))
	if verbIndex < 0 || resourceIndex < 0 {
		return refusal{}
	}
	return refusal{user: string(user), resource: lockResources[resourceIndex], verbs: 1 << verbIndex}
}

func (r refusal) denial(lock lockName) Denial {
	if r.verbs == 0 {
		return Denial{}
	}
	d := Denial{User: r.user, Resource: r.resource, Namespace: lock.namespace, Name: lock.name}
	for i, verb := range lockVerbs {
		if r.verbs&(1<<i) != 0 {
			d.Verbs = append(d.Verbs, verb)
		}
	}
	return d
}

// ServiceAccount names the account that was refused, if the user is one.
func (d Denial) ServiceAccount() (namespace, name string, ok bool) {
	qualified, isAccount := strings.CutPrefix(d.User, "system:serviceaccount:")
	namespace, name, _ = strings.Cut(qualified, ":")
	if !isAccount || !(lockName{namespace: namespace, name: name}).validated().complete() {
		return "", "", false
	}
	return namespace, name, true
}
