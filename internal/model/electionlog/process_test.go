package electionlog

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestHowALogEnds(t *testing.T) {
	const (
		oldNotRenewed = "failed to renew lease shop/cart: timed out waiting for the condition"
		trying        = "Trying to become the leader."
		waiting       = "Not the leader. Waiting."
		ownerless     = "Leader lock configmap must have exactly one owner reference."
		holderDeleted = "Leader pod has been deleted, waiting for garbage collection to remove the lock."
		throttled     = "Waited for %s due to client-side throttling, not priority and fairness, request: PUT:" + leaseURL
	)
	for name, c := range map[string]struct {
		log  []said
		want string
	}{
		"a first start":                {[]said{{0, attempt}, {1, won}}, ""},
		"a standby":                    {[]said{{0, attempt}}, ""},
		"a conflict after an election": {[]said{{0, attempt}, {1, won}, {3, fastPath(conflict)}}, ""},
		"a fast path that was retried": {[]said{{0, won}, {60, fastPath(timeout)}}, ""},
		"errors before an acquisition": {[]said{{0, readFailed + denied("get")}, {2, won}}, ""},
		"a blip that it led through":   {[]said{{0, won}, {60, readFailed + timeout}, {70, otherWork}}, ""},
		"errors that it led through":   {[]said{{0, won}, {5, readFailed + refused}, {7, readFailed + refused}, {9, readFailed + refused}, {70, otherWork}}, ""},
		"a standby that recovered":     {[]said{{0, readFailed + refused}, {2, readFailed + refused}, {4, readFailed + refused}, {600, otherWork}}, ""},
		"a standby that is refused":    {[]said{{0, attempt}, {1, readFailed + denied("get")}, {2, otherWork}}, "Forbidden"},
		"a new error after old ones": {
			[]said{{0, readFailed + denied("get")}, {2, readFailed + denied("get")}, {900, readFailed + refused}}, "APIUnreachable",
		},

		"timeouts":                   {[]said{{0, won}, {65, fastPath(timeout)}, {70, readFailed + deadline}, {70, notRenewed}, {70, stop}, {70, exit}}, "lost APITimeout"},
		"only errors are logged":     {[]said{{0, readFailed + deadline}, {0, exit}}, "lost APITimeout"},
		"a restart after the loss":   {[]said{{0, readFailed + deadline}, {0, notRenewed}, {5, attempt}}, "lost APITimeout"},
		"a new term after the loss":  {[]said{{0, readFailed + deadline}, {0, notRenewed}, {5, attempt}, {20, won}}, ""},
		"a refusal, then a deadline": {[]said{{0, updateFailed + denied("update")}, {2, readFailed + deadline}, {2, notRenewed}}, "lost Forbidden"},
		"a webhook, then a timeout":  {[]said{{0, fastPath(webhook)}, {5, updateFailed + timeout}, {5, notRenewed}}, "lost WebhookInterference"},
		"its own late write":         {[]said{{0, updateFailed + "etcdserver: request timed out"}, {2, updateFailed + conflict}, {2, notRenewed}}, "lost APITimeout"},
		"an API server that restarts": {
			[]said{{0, readFailed + refused}, {2, readFailed + refused}, {4, readFailed + refused}, {6, readFailed + denied("get")}, {8, notRenewed}},
			"lost APIUnreachable",
		},
		"the limiter after a timeout": {[]said{{0, fastPath(timeout)}, {5, readFailed + limited}, {5, notRenewed}}, "lost APITimeout"},
		"the limiter again and again": {[]said{{0, readFailed + limited}, {2, readFailed + limited}, {4, readFailed + deadline}, {4, notRenewed}}, "lost ClientThrottled"},
		"a long wait in the limiter":  {[]said{{0, fmt.Sprintf(throttled, "8.2s")}, {2, updateFailed + deadline}, {2, notRenewed}}, "lost ClientThrottled"},
		"a short wait in the limiter": {[]said{{0, fmt.Sprintf(throttled, "1.1s")}, {9, updateFailed + deadline}, {9, notRenewed}}, "lost APITimeout"},

		"a failed renewal alone":         {[]said{{0, won}, {60, notRenewed}, {60, stop}, {60, exit}}, "lost"},
		"an exit message alone":          {[]said{{0, "lost master"}}, "lost"},
		"an expired context alone":       {[]said{{0, readFailed + expired}, {0, oldNotRenewed}}, "lost APITimeout"},
		"a timeout long before":          {[]said{{0, won}, {5, readFailed + timeout}, {200, notRenewed}}, "lost"},
		"a timeout in an earlier term":   {[]said{{0, readFailed + timeout}, {1, won}, {12, notRenewed}}, "lost"},
		"another resource's timeout":     {[]said{{0, "listing orders: context deadline exceeded"}, {1, notRenewed}}, "lost"},
		"another lock's timeout":         {[]said{{0, "error retrieving resource lock shop/stock: etcdserver: leader changed"}, {1, notRenewed}}, "lost"},
		"a stolen Lease, read cut short": {[]said{{0, fastPath(conflict)}, {10, readFailed + deadline}, {10, notRenewed}}, "lost"},
		"a stolen Lease after a blip":    {[]said{{0, fastPath(timeout)}, {9, fastPath(conflict)}, {19, notRenewed}}, "lost"},
		"a timeout on release":           {[]said{{0, notRenewed}, {5, readFailed + timeout}, {9, "Failed to release lock: " + timeout}, {9, exit}}, "lost"},
		"an error that is not known":     {[]said{{0, updateFailed + "odd"}, {2, updateFailed + "odd"}, {4, readFailed + deadline}, {4, notRenewed}}, "lost"},

		"a handover":               {[]said{{0, won}, {60, stop}, {61, exit}}, "shut down"},
		"a handover after a blip":  {[]said{{0, won}, {50, readFailed + timeout}, {60, "Received SIGTERM"}, {61, oldNotRenewed}, {61, exit}}, "shut down"},
		"a cancelled renewal":      {[]said{{0, "failed to renew lease shop/cart: context canceled"}, {0, exit}}, "shut down"},
		"a cancelled call":         {[]said{{0, readFailed + "context canceled"}, {0, oldNotRenewed}}, "shut down"},
		"an error after the stop":  {[]said{{0, `"error received after stop sequence was engaged" err="leader election lost"`}}, "shut down"},
		"an earlier process's end": {[]said{{0, stop}, {1, exit}, {2, attempt}, {3, won}, {20, notRenewed}}, "lost"},

		"a signal to another process":   {[]said{{0, won}, {50, "Killing process 81 with signal SIGTERM"}, {60, exit}}, "lost"},
		"a signal that a worker got":    {[]said{{0, won}, {50, "worker 3 received SIGTERM"}, {60, oldNotRenewed}}, "lost"},
		"a handler for a signal":        {[]said{{0, won}, {1, "Installed handlers, exiting on SIGTERM"}, {60, exit}}, "lost"},
		"errors after a signal":         {[]said{{0, won}, {50, "Received SIGTERM"}, {55, readFailed + timeout}, {60, oldNotRenewed}}, "lost APITimeout"},
		"a deadline after a signal":     {[]said{{0, won}, {50, "Received SIGTERM"}, {60, notRenewed}}, "lost"},
		"a signal, and a wait for work": {[]said{{0, won}, {50, "Shutdown signal received, waiting for all workers to finish"}, {51, exit}}, "shut down"},

		"an expired context after a refusal":   {[]said{{0, fastPath(denied("update"))}, {2, fastPath(expired)}, {2, readFailed + expired}, {2, notRenewed}}, "lost Forbidden"},
		"an expired context after the limiter": {[]said{{0, fastPath(limited)}, {1, readFailed + expired}, {1, notRenewed}}, "lost ClientThrottled"},
		"an expired context after a conflict":  {[]said{{0, won}, {60, fastPath(conflict)}, {70, readFailed + expired}, {70, notRenewed}}, "lost"},

		"conflict after conflict": {[]said{{0, updateFailed + conflict}, {2, updateFailed + conflict}, {4, updateFailed + conflict}, {6, notRenewed}}, "lost LockContended"},
		"conflicts with its own late writes": {[]said{
			{0, fastPath(timeout)}, {2, updateFailed + conflict}, {4, fastPath(conflict)}, {6, updateFailed + timeout}, {8, fastPath(conflict)}, {8, notRenewed},
		}, "lost APITimeout"},
		"takeovers that the bridge holds back": {slices.Repeat([]said{{0, updateFailed + "leaseguard-bridge: the Lease is held by cart-0"}}, 5), ""},

		"a removed type of lock": {[]said{{0, "error creating lock: configmaps lock is removed, migrate to leases"}}, "InvalidLock"},
		"a lock with no name":    {[]said{{0, "error retrieving resource lock shop/: resource name may not be empty"}}, "InvalidLock"},
		"invalid timings":        {[]said{{0, "panic: renewDeadline must be greater than retryPeriod*JitterFactor"}}, "InvalidTimings"},
		"no namespace":           {[]said{{0, "unable to find leader election namespace: not running in-cluster"}}, "NamespaceMissing"},

		"the limiter twice at the deadline, after a timeout": {[]said{
			{0, won}, {60, readFailed + timeout}, {65, fastPath(limited)}, {65, readFailed + limited}, {65, oldNotRenewed},
		}, "lost APITimeout"},
		"the limiter in round after round": {[]said{
			{0, won}, {60, readFailed + timeout}, {62, readFailed + limited}, {64, readFailed + limited}, {65, oldNotRenewed},
		}, "lost ClientThrottled"},

		"a takeover that the bridge holds back": {[]said{{0, attempt}, {20, "Failed to update lock: leaseguard-bridge: the Lease is held by cart-0 for another 1m57s"}}, ""},
		"a release that the bridge delays":      {[]said{{0, won}, {20, "Failed to update lock: leaseguard-bridge: the Lease will be released in a moment"}}, ""},
		"a timeout behind the bridge":           {[]said{{0, attempt}, {20, readFailed + "leaseguard-bridge: no answer from the API server in 2s: context deadline exceeded"}}, "APITimeout"},

		"a standby for life":       {[]said{{0, trying}, {1, waiting}, {2, waiting}, {900, waiting}}, ""},
		"a lock with no owner":     {[]said{{0, trying}, {1, ownerless}, {900, otherWork}}, "OrphanedLock"},
		"a lock not yet collected": {[]said{{0, waiting}, {1, holderDeleted}, {3, holderDeleted}}, "OrphanedLock"},
		"a lock that was freed":    {[]said{{0, holderDeleted}, {1, "Became the leader."}}, ""},
		"a lock that a peer took":  {[]said{{0, holderDeleted}, {1, waiting}}, ""},
		"an owner that is no pod":  {[]said{{0, "Leader lock configmap owner reference must be a pod."}}, "HolderUnverifiable"},
	} {
		t.Run(name, func(t *testing.T) { wantEnding(t, klogOf(c.log...), c.want) })
	}
}

func TestWithoutTimestampsDistanceShowsRecovery(t *testing.T) {
	wantEnding(t, readFailed+timeout+"\n"+strings.Repeat(otherWork+"\n", 10)+notRenewed, "lost APITimeout")
	wantEnding(t, readFailed+timeout+"\n"+strings.Repeat(otherWork+"\n", 1000)+notRenewed, "lost")
}

func TestLocksFilter(t *testing.T) {
	log := klogOf(said{0, updateFailed + denied("update")}, said{2, notRenewed})
	wantEnding(t, log, "lost Forbidden", "shop/stock", "shop/cart")
	wantEnding(t, log, "no election", "shop/stock")
	wantEnding(t, log, "no election", "depot/cart")
	wantEnding(t, klogOf(said{0, updateFailed + timeout}, said{1, exit}), "lost", "shop/stock")
}

func TestPodsOfOneLogAreFollowedApart(t *testing.T) {
	for _, prefix := range []string{"[pod/%s/manager] ", "%s manager ", "shop %s manager ", "%s | "} {
		from := func(pod string, line said) string { return fmt.Sprintf(prefix, pod) + klogOf(line) }
		wantEnding(t, from("till-0", said{0, readFailed + timeout})+from("till-1", said{1, won})+from("till-0", said{2, notRenewed}), "lost APITimeout")
		wantEnding(t, from("till-0", said{0, readFailed + timeout})+from("till-1", said{2, notRenewed}), "lost")
	}
}

func TestIncidentsCoverEveryRestart(t *testing.T) {
	summary := read(t, klogOf(
		said{0, attempt}, said{1, readFailed + refused}, said{3, won},
		said{100, readFailed + timeout}, said{100, notRenewed}, said{100, exit},
		said{110, attempt}, said{130, won},
		said{200, readFailed + timeout}, said{200, notRenewed}, said{200, exit},
		said{210, attempt}, said{211, readFailed + denied("get")},
	))
	var got []string
	for _, incident := range summary.Incidents {
		got = append(got, fmt.Sprint(incident.Reason, " ", incident.Outcome, incident.Losses))
	}
	want := []string{fmt.Sprint("APIUnreachable ", Passed, 0), fmt.Sprint("APITimeout ", CostLeadership, 2), fmt.Sprint("Forbidden ", Ongoing, 0)}
	if !slices.Equal(got, want) {
		t.Errorf("incidents = %q, want %q", got, want)
	}
	if f := summary.Failures; len(f) != 2 || f[0].Reason != "APITimeout" || f[1].Reason != "Forbidden" {
		t.Errorf("failures = %+v, want the loss's cause and then the refusal", f)
	}
}
