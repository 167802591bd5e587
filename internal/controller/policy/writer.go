package policy

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/survey"
	"leaseguard.io/leaseguard/internal/observe/discover"
	rule "leaseguard.io/leaseguard/internal/rules/policy"
)

const (
	policyResource = "leaseguardpolicies"
	fieldManager   = "leaseguard-policy"
	writesAtOnce   = 4
	writeTimeout   = 10 * time.Second
	// A write that fails is tried again after as long as it has been failing, up to maxBackoff.
	maxBackoff = 30 * time.Second
)

// writer writes guards, and the status of policies.
type writer struct {
	api      rest.Interface
	log      logr.Logger
	failures map[survey.Target]failure
}

type failure struct {
	err            error
	since, retryAt time.Time
}

// apply makes the changes, and returns those that were refused, now or a moment ago.
func (w *writer) apply(ctx context.Context, changes []rule.Change) map[survey.Target]error {
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(writesAtOnce)
	failures, errs := map[survey.Target]failure{}, map[survey.Target]error{}
	for _, change := range changes {
		group.Go(func() error {
			if f := w.try(ctx, change, w.failures[change.Target]); f.err != nil {
				mu.Lock()
				defer mu.Unlock()
				failures[change.Target], errs[change.Target] = f, f.err
			}
			return nil
		})
	}
	_ = group.Wait()
	w.failures = failures
	return errs
}

func (w *writer) try(ctx context.Context, change rule.Change, last failure) failure {
	if time.Now().Before(last.retryAt) {
		return last
	}
	log := w.log.WithValues("policy", change.Policy, "guard", change.Target.Namespace+"/"+change.Target.Ref.PolicyGuardName(), "change", change.Verb())
	err := w.write(ctx, change)
	switch {
	case err == nil:
		log.Info("Wrote a guard", "why", change.Why)
		return failure{}
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err) && change.Stored != nil:
		// The cache is behind, and brings another pass when it has caught up.
		return failure{}
	case last.err == nil:
		last.since = time.Now()
		log.Info("Could not write a guard", "error", err.Error())
	}
	return failure{err, last.since, time.Now().Add(min(time.Since(last.since), maxBackoff))}
}

func (w *writer) write(ctx context.Context, change rule.Change) error {
	var request *rest.Request
	switch stored := change.Stored; {
	case stored == nil:
		request = w.api.Post().Param("fieldManager", fieldManager).Body(change.Wanted.Guard())
	case change.Wanted == nil:
		// The version tells whether somebody has just taken the guard over.
		request = w.api.Delete().Name(stored.Name).Body(&metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &stored.UID, ResourceVersion: &stored.ResourceVersion}})
	default:
		patch, err := change.Wanted.Patch(stored)
		if err != nil {
			return err
		}
		request = w.api.Patch(types.MergePatchType).Name(stored.Name).Param("fieldManager", fieldManager).Body(patch)
	}
	return request.Namespace(change.Target.Namespace).Resource(discover.GuardResource).Timeout(writeTimeout).Do(ctx).Error()
}

// saveStatuses writes each status that differs from the stored one.
func (w *writer) saveStatuses(ctx context.Context, policies []*v1alpha1.LeaseGuardPolicy, statusOf func(*v1alpha1.LeaseGuardPolicy) v1alpha1.LeaseGuardPolicyStatus) (errs error) {
	for _, stored := range policies {
		policy := *stored
		if policy.Status = statusOf(stored); equality.Semantic.DeepEqual(policy.Status, stored.Status) {
			continue
		}
		err := w.api.Put().Resource(policyResource).Name(policy.Name).SubResource("status").Body(&policy).Timeout(writeTimeout).Do(ctx).Error()
		// A policy that has changed or gone brings another pass.
		if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			errs = errors.Join(errs, fmt.Errorf("saving the status of policy %s: %w", policy.Name, err))
		}
	}
	return errs
}
