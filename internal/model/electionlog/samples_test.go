package electionlog

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// Messages as client-go v0.34 words them, for the lock shop/cart.
const (
	leaseURL = "https://10.96.0.1:443/apis/coordination.k8s.io/v1/namespaces/shop/leases/cart?timeout=5s"

	attempt    = "attempting to acquire leader lease shop/cart..."
	won        = "successfully acquired lease shop/cart"
	notRenewed = "failed to renew lease shop/cart: context deadline exceeded"
	exit       = "problem running manager: leader election lost"
	stop       = "Stopping and waiting for non leader election runnables"
	otherWork  = "Reconciled order 17"

	readFailed   = "error retrieving resource lock shop/cart: "
	updateFailed = "Failed to update lock: "
	createFailed = "error initially creating leader election record: "

	timeout  = `Get "` + leaseURL + `": net/http: request canceled (Client.Timeout exceeded while awaiting headers)`
	deadline = `Get "` + leaseURL + `": context deadline exceeded`
	refused  = `Get "` + leaseURL + `": dial tcp 10.96.0.1:443: connect: connection refused`
	conflict = `Operation cannot be fulfilled on leases.coordination.k8s.io "cart": the object has been modified; please apply your changes to the latest version and try again`
	webhook  = `Internal error occurred: failed calling webhook "audit.example.io": failed to call webhook: Post "https://audit.policy.svc:443/check": dial tcp 10.96.4.4:443: connect: connection refused`
	limited  = "client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline"
	expired  = "client rate limiter Wait returned an error: context deadline exceeded"
)

func denied(verb string) string {
	return `leases.coordination.k8s.io "cart" is forbidden: User "system:serviceaccount:shop:till" cannot ` + verb +
		` resource "leases" in API group "coordination.k8s.io" in the namespace "shop"`
}

func fastPath(err string) string {
	return "Failed to update lock optimistically: " + err + ", falling back to slow path"
}

// said is a message, some seconds into a log.
type said struct {
	second  int
	message string
}

// The logs start just before midnight on New Year's Eve, so that every field of a timestamp rolls over.
var logStart = time.Date(2025, time.December, 31, 23, 59, 50, 0, time.UTC)

type encoding func(at time.Time, message string) string

func klogText(at time.Time, message string) string {
	return fmt.Sprintf("E%s       1 main.go:42] %s\n", at.Format("0102 15:04:05.000000"), message)
}

func (e encoding) log(lines ...said) string {
	var log strings.Builder
	for _, line := range lines {
		log.WriteString(e(logStart.Add(time.Duration(line.second)*time.Second), line.message))
	}
	return log.String()
}

func klogOf(lines ...said) string { return encoding(klogText).log(lines...) }

func read(t testing.TB, log string, locks ...string) Summary {
	t.Helper()
	summary, err := Read(strings.NewReader(log), locks...)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

// ending puts a summary's account of the end of a log into a few words.
func ending(s Summary) string {
	var words []string
	switch {
	case s.Lines == 0:
		words = append(words, "no election")
	case s.ShuttingDown:
		words = append(words, "shut down")
	case s.Lost:
		words = append(words, "lost")
	}
	if cause, decided := s.Cause(); decided {
		words = append(words, string(cause.Reason))
	}
	return strings.Join(words, " ")
}

func wantEnding(t *testing.T, log, want string, locks ...string) Summary {
	t.Helper()
	summary := read(t, log, locks...)
	if got := ending(summary); got != want {
		t.Errorf("ending = %q, want %q, in:\n%.3000s\n%+v", got, want, log, summary)
	}
	return summary
}
