// Package policy keeps the guards that LeaseGuardPolicies ask for. Only the replica that leads runs it,
// and it watches nothing but policies until there is one.
package policy

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/survey"
	"leaseguard.io/leaseguard/internal/observe/discover"
	"leaseguard.io/leaseguard/internal/observe/watch"
	rule "leaseguard.io/leaseguard/internal/rules/policy"
)

const (
	// pause is the least time between two passes, each of which is about the whole cluster.
	pause = time.Second
	// idle is the most, since retries fall due and locks expire without an event. Such a pass makes no other request.
	idle = 5 * time.Second
	// blindDelay is how long the watches must have failed before a policy says so. They return within seconds of an outage.
	blindDelay = 10 * time.Second
)

// Options say what narrows this install.
type Options = rule.Install

// Leadership says when this replica leads.
type Leadership interface {
	Term() (context.Context, bool)
	OnElected(func())
}

// signal wakes a loop, however often it is raised meanwhile.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Setup adds the controller to the manager. It does not need the policy CRD to be installed.
func Setup(ctx context.Context, mgr manager.Manager, leadership Leadership, options Options) error {
	cluster, err := discover.Connect(mgr.GetConfig())
	if err != nil {
		return err
	}
	guards, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.LeaseGuard{})
	if err != nil {
		return err
	}
	news, elected := make(signal, 1), make(signal, 1)
	if _, err := guards.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { news.raise() }, UpdateFunc: func(_, _ any) { news.raise() }, DeleteFunc: func(any) { news.raise() },
	}); err != nil {
		return err
	}
	leadership.OnElected(elected.raise)
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-elected:
			}
			if term, leading := leadership.Term(); leading {
				log := mgr.GetLogger().WithName("policy")
				k := &keeper{options: options, cluster: cluster, guards: mgr.GetCache(), news: news, log: log, writer: writer{api: cluster.Guards, log: log}}
				k.run(logr.NewContext(term, logr.Discard()))
			}
		}
	}))
}

// keeper is the controller during one term.
type keeper struct {
	options Options
	cluster *discover.Cluster
	guards  client.Reader
	news    signal
	log     logr.Logger
	writer  writer

	policies *watch.Subset[*v1alpha1.LeaseGuardPolicy, *v1alpha1.LeaseGuardPolicy]
	// follower is nil while there is no policy.
	follower      *discover.Follower
	stopFollowing context.CancelFunc
	blindSince    time.Time
	lastError     string
}

func (k *keeper) run(ctx context.Context) {
	source := cache.NewFilteredListWatchFromClient(k.cluster.Guards, policyResource, metav1.NamespaceAll, func(*metav1.ListOptions) {})
	k.policies = watch.StartSubset(ctx, source, watch.Filter[*v1alpha1.LeaseGuardPolicy]{Keep: func(p *v1alpha1.LeaseGuardPolicy) (string, bool) {
		p.ManagedFields = nil
		return p.ResourceVersion, p.DeletionTimestamp == nil
	}}, func(p *v1alpha1.LeaseGuardPolicy) *v1alpha1.LeaseGuardPolicy { return p }, k.news.raise)
	for ctx.Err() == nil {
		k.logOnce(ctx, k.pass(ctx))
		wait(ctx, pause, nil)
		wait(ctx, idle-pause, k.news)
	}
}

func wait(ctx context.Context, atMost time.Duration, until signal) {
	select {
	case <-ctx.Done():
	case <-until:
	case <-time.After(atMost):
	}
}

func (k *keeper) logOnce(ctx context.Context, err error) {
	switch {
	case err == nil || ctx.Err() != nil:
		k.lastError = ""
	case err.Error() == k.lastError:
	case apierrors.IsNotFound(err):
		k.lastError = err.Error()
		k.log.Info("Policies are off until the CRD leaseguardpolicies.leaseguard.io is installed")
	default:
		k.lastError = err.Error()
		k.log.Info("Will try again", "error", err.Error())
	}
}

// pass brings every guard and every policy's status up to date. What it cannot see, it does not change.
func (k *keeper) pass(ctx context.Context) error {
	policies, err := k.policies.Views(ctx)
	if err != nil {
		return err
	}
	fleet, err := k.fleet(ctx, policies)
	if err != nil {
		return err
	}
	cluster, err := k.survey(ctx, fleet, len(policies) > 0)
	if err != nil {
		if k.blindSince.IsZero() {
			k.blindSince = time.Now()
		}
		if time.Since(k.blindSince) >= blindDelay {
			// The error that matters is the survey's.
			_ = k.writer.saveStatuses(ctx, policies, func(p *v1alpha1.LeaseGuardPolicy) v1alpha1.LeaseGuardPolicyStatus { return rule.Blind(p, err) })
		}
		return err
	}
	k.blindSince = time.Time{}

	// A survey can take seconds, in which a policy or a hand-written guard may have come.
	if policies, err = k.policies.Views(ctx); err != nil || len(policies) > 0 && k.follower == nil {
		return err
	}
	if fleet, err = k.fleet(ctx, policies); err != nil {
		return err
	}
	plan := fleet.Decide(cluster, time.Now())
	failed := k.writer.apply(ctx, plan.Changes)
	return k.writer.saveStatuses(ctx, policies, func(p *v1alpha1.LeaseGuardPolicy) v1alpha1.LeaseGuardPolicyStatus {
		return plan.Status(p, failed, k.options)
	})
}

func (k *keeper) fleet(ctx context.Context, policies []*v1alpha1.LeaseGuardPolicy) (*rule.Fleet, error) {
	list := &v1alpha1.LeaseGuardList{}
	if err := k.guards.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	guards := make([]*v1alpha1.LeaseGuard, len(list.Items))
	for i := range guards {
		guards[i] = &list.Items[i]
	}
	return rule.NewFleet(policies, guards), nil
}

// survey follows the cluster while it is needed. Without a policy it returns an empty one, since every policy's guard is to go anyway.
func (k *keeper) survey(ctx context.Context, fleet *rule.Fleet, needed bool) (*survey.Cluster, error) {
	if !needed {
		if k.follower != nil {
			k.stopFollowing()
		}
		k.follower = nil
		return &survey.Cluster{}, nil
	}
	if k.follower == nil {
		var following context.Context
		following, k.stopFollowing = context.WithCancel(ctx)
		k.follower = discover.Follow(following, k.cluster, k.options.Namespaces, k.news.raise)
	}
	return k.follower.Survey(ctx, fleet.Wants)
}
