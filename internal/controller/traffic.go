package controller

import (
	"net/http"

	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// maxBackground is how many requests for evidence or Events are under way at once.
const maxBackground = 4

// backgroundClient is for what can wait. After a stall every guard wants evidence and has Events
// to send, which must neither swamp the API server that has just recovered nor crowd out repairs.
func backgroundClient(config *rest.Config, shared *http.Client) (kubernetes.Interface, error) {
	return kubernetes.NewForConfigAndClient(config, &http.Client{Transport: narrow{shared.Transport, semaphore.NewWeighted(maxBackground)}})
}

type narrow struct {
	next  http.RoundTripper
	lanes *semaphore.Weighted
}

func (n narrow) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := n.lanes.Acquire(request.Context(), 1); err != nil {
		return nil, err
	}
	defer n.lanes.Release(1)
	return n.next.RoundTrip(request)
}
