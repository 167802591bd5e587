package simulation

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// dialTimeout is how long the API server tries to reach a kubelet.
const dialTimeout = 30 * time.Second

// logLine is stamped by its node's clock.
type logLine struct {
	at   time.Time
	text string
}

// logf writes a line as klog does.
func (p *process) logf(format string, args ...any) {
	now := p.pod.node.now().UTC()
	p.log = append(p.log, logLine{now, "I" + now.Format("0102 15:04:05.000000") + "       1 " + fmt.Sprintf(format, args...)})
}

// log serves pods/log, for which the API server asks the pod's kubelet.
func (c apiCall) log() (*http.Response, error) {
	object := c.w.server.pods.get(c.Namespace, c.Name)
	if object == nil {
		return nil, apierrors.NewNotFound(c.collection.resource, c.Name)
	}
	n := c.w.nodeNamed(object.Spec.NodeName)
	switch {
	case n.off || time.Now().Before(n.cutUntil):
		c.w.sleep(dialTimeout)
		return nil, apierrors.NewInternalError(errors.New("dial tcp: i/o timeout"))
	case !n.kubeletRuns() || c.w.fleet.NoLogs:
		return nil, apierrors.NewInternalError(errors.New("dial tcp: connect: connection refused"))
	}
	// The kubelet is asked by name, and may not have heard yet that another pod bears it now.
	i := slices.IndexFunc(n.pods, func(p *pod) bool { return !p.unlisted && p.object.Namespace == c.Namespace && p.object.Name == c.Name })
	if i < 0 {
		return nil, apierrors.NewNotFound(c.collection.resource, c.Name)
	}
	if ofProxy := c.query.Get("container") == proxyContainer; ofProxy != c.w.fleet.ProxyStreamsLog {
		return reply(http.StatusOK, "text/plain", nil), nil
	}
	run := n.pods[i].process
	if c.query.Has("previous") {
		run = n.pods[i].previous
	}
	if run == nil {
		return nil, apierrors.NewBadRequest("the container has no such run")
	}
	c.w.tally[logsRead]++
	var since time.Time
	if c.query.Has("sinceSeconds") {
		since = n.now().Add(-must(time.ParseDuration(c.query.Get("sinceSeconds") + "s")))
	}
	return reply(http.StatusOK, "text/plain", render(run.log, since)), nil
}

// render gives a log with its timestamps. None is long enough for a limit on lines or bytes to matter.
func render(lines []logLine, since time.Time) (log []byte) {
	for _, line := range lines {
		if !line.at.Before(since) {
			log = fmt.Appendln(log, line.at.Format("2006-01-02T15:04:05.000000000Z"), line.text)
		}
	}
	return log
}
