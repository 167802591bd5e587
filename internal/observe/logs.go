package observe

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"leaseguard.io/leaseguard/internal/model/electionlog"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Bounds on reading logs, shared by all guards.
const (
	maxLogBytes     = 2 << 20
	maxLogsInSecond = 20
)

// logTails are tried in turn. The first reaches past a dump of every goroutine; the
// second is for lines so long that the byte limit cut off the end, which matters most.
var logTails = []int64{4000, 100}

// LogReader reads the ends of containers' logs.
type LogReader struct {
	client   kubernetes.Interface
	kubelets kubelets
	rate     *rate.Limiter
}

// NewLogReader returns a reader to share among guards.
func NewLogReader(client kubernetes.Interface) *LogReader {
	return &LogReader{client: client, kubelets: kubelets{byNode: map[string]*kubelet{}}, rate: rate.NewLimiter(maxLogsInSecond, maxLogsInSecond)}
}

var (
	errOtherRun  = errors.New("the log is another run's")
	errTruncated = errors.New("the end of the log was cut off")
)

// Read summarises a process's log, or with since only the latest part. It returns nil if the kubelet no longer has it.
func (r *LogReader) Read(ctx context.Context, process snapshot.Process, locks []string, since time.Duration) (*electionlog.Summary, error) {
	// The kubelet calls an exited run current until the next one starts, which may happen at any moment.
	choices := []bool{false}
	if process.Exit != nil {
		choices = []bool{true, false, true}
	}
	var empty *electionlog.Summary
	for _, previous := range choices {
		summary, err := r.readTail(ctx, process, previous, locks, since)
		switch {
		case err == nil:
			return &summary, nil
		case errors.Is(err, io.EOF):
			empty = &summary
		case !errors.Is(err, errOtherRun) && !apierrors.IsBadRequest(err) && !apierrors.IsNotFound(err):
			return nil, err
		}
	}
	return empty, nil
}

func (r *LogReader) readTail(ctx context.Context, process snapshot.Process, previous bool, locks []string, since time.Duration) (summary electionlog.Summary, err error) {
	for _, lines := range logTails {
		if err = r.withLog(ctx, process, corev1.PodLogOptions{Previous: previous, TailLines: &lines}, since, func(stream io.Reader) (err error) {
			summary, err = summarize(stream, process, locks)
			return err
		}); !errors.Is(err, errTruncated) {
			break
		}
	}
	return summary, err
}

// readCampaign reads the start of a running process's log, or with since of its latest part. whole means that it read to the end.
func (r *LogReader) readCampaign(ctx context.Context, process snapshot.Process, lock string, since time.Duration) (campaign electionlog.Campaign, whole bool, err error) {
	err = r.withLog(ctx, process, corev1.PodLogOptions{}, since, func(stream io.Reader) (err error) {
		limited := &io.LimitedReader{R: stream, N: maxLogBytes}
		campaign, err = electionlog.ReadCampaign(limited, lock)
		whole = limited.N > 0
		return err
	})
	return campaign, whole, err
}

// withLog hands read a process's log, once it is that log's turn. since counts back from the call, however long that takes.
func (r *LogReader) withLog(ctx context.Context, process snapshot.Process, options corev1.PodLogOptions, since time.Duration, read func(io.Reader) error) error {
	pod, from := process.Pod, time.Now().Add(-since)
	options.Container, options.Timestamps, options.LimitBytes = process.Container, true, new(int64(maxLogBytes))
	return r.kubelets.ask(ctx, pod.Spec.NodeName, r.rate.Wait, func(ctx context.Context) error {
		if since > 0 {
			options.SinceSeconds = new(int64(time.Since(from).Seconds()))
		}
		stream, err := r.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).Stream(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = stream.Close() }()
		return read(stream)
	})
}

func summarize(stream io.Reader, process snapshot.Process, locks []string) (electionlog.Summary, error) {
	limited := &io.LimitedReader{R: stream, N: maxLogBytes}
	log := bufio.NewReader(limited)
	if head, err := log.Peek(len(time.RFC3339Nano) + 1); len(head) == 0 {
		return electionlog.Summary{}, err
	} else if !writtenBy(process, string(head)) {
		return electionlog.Summary{}, errOtherRun
	}
	summary, err := electionlog.Read(log, locks...)
	if err == nil && limited.N == 0 {
		err = errTruncated
	}
	return summary, err
}

// writtenBy checks the runtime's timestamp on a log's first line.
func writtenBy(process snapshot.Process, head string) bool {
	stamp, _, _ := strings.Cut(head, " ")
	written, err := time.Parse(time.RFC3339Nano, stamp)
	// The run's own start is no bound: a busy runtime notes it seconds after the process first writes.
	for _, earlier := range workload.Runs(process.Pod, process.Container) {
		if earlier.Index < process.Index && written.Before(earlier.Exit.FinishedAt.Time) {
			return false
		}
	}
	return err == nil && (process.Exit == nil || written.Before(process.EndedBy()))
}

// terminationLog reads the end of a log that the kubelet copied into the pod's status.
func terminationLog(process snapshot.Process, locks []string) (electionlog.Summary, bool) {
	if process.Exit == nil || process.Exit.Message == "" {
		return electionlog.Summary{}, false
	}
	summary, err := electionlog.Read(strings.NewReader(process.Exit.Message), locks...)
	return summary, err == nil
}
