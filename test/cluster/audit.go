package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"leaseguard.io/leaseguard/test/system"
)

// Request is one API call in the audit log.
type Request struct {
	Time time.Time
	// Verb is as in RBAC: get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is as in RBAC, such as "leases" or "pods/log", and empty for discovery.
	Resource  string
	Namespace string
	Name      string
	DryRun    bool
	// Code is the HTTP status of the answer.
	Code int32
	// Source is the caller's address, which is known also when its token was refused.
	Source string
}

// IsWrite reports whether the request tried to write, even as a dry run or in vain.
func (r Request) IsWrite() bool {
	return !slices.Contains([]string{"get", "list", "watch"}, r.Verb)
}

// OperatorRequests returns, from every API server's audit log, the operator's answered requests
// that arrived at or after since. They include the renewals of its own Lease.
func (c *Cluster) OperatorRequests(ctx context.Context, since time.Time) ([]Request, error) {
	return c.audited(ctx, func(event *auditv1.Event) bool {
		return slices.Contains(event.User.Groups, "system:serviceaccounts:"+OperatorNamespace) && !event.RequestReceivedTimestamp.Time.Before(since)
	})
}

// Bindings returns every answered attempt to bind a pod of the namespace to a node.
func (c *Cluster) Bindings(ctx context.Context, namespace string) ([]Request, error) {
	return c.audited(ctx, func(event *auditv1.Event) bool {
		return event.ObjectRef != nil && event.ObjectRef.Subresource == "binding" && event.ObjectRef.Namespace == namespace
	})
}

func (c *Cluster) audited(ctx context.Context, wanted func(*auditv1.Event) bool) ([]Request, error) {
	log, err := system.Output(c.node.command(ctx, "cat", "/var/log/kubernetes/audit.log"))
	if err != nil {
		return nil, err
	}
	requests, err := parseAuditLog(log, wanted)
	if err != nil {
		return nil, err
	}
	for _, w := range c.Workers() {
		log, err := os.ReadFile(w.node.path("log/kubernetes/audit.log"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		served, err := parseAuditLog(string(log), wanted)
		if err != nil {
			return nil, err
		}
		requests = append(requests, served...)
	}
	slices.SortStableFunc(requests, func(a, b Request) int { return a.Time.Compare(b.Time) })
	return requests, nil
}

func parseAuditLog(log string, wanted func(*auditv1.Event) bool) ([]Request, error) {
	var requests []Request
	logged := sets.New[types.UID]() // A watch is logged when it starts and again when it ends.
	for line := range strings.Lines(log) {
		if !strings.HasSuffix(line, "\n") {
			break // Still being written.
		}
		var event auditv1.Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		if !wanted(&event) || logged.Has(event.AuditID) {
			continue
		}
		logged.Insert(event.AuditID)
		requests = append(requests, requestOf(&event))
	}
	return requests, nil
}

func requestOf(event *auditv1.Event) Request {
	request := Request{Time: event.RequestReceivedTimestamp.Time, Verb: event.Verb}
	if uri, err := url.ParseRequestURI(event.RequestURI); err == nil {
		request.DryRun = uri.Query().Has("dryRun")
	}
	if object := event.ObjectRef; object != nil {
		request.Resource = path.Join(object.Resource, object.Subresource)
		request.Namespace, request.Name = object.Namespace, object.Name
	}
	if len(event.SourceIPs) > 0 {
		request.Source = event.SourceIPs[0]
	}
	if event.ResponseStatus != nil {
		request.Code = event.ResponseStatus.Code
	}
	return request
}
