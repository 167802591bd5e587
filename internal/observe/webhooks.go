package observe

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

// hook is what mutating and validating webhooks have in common.
type hook struct {
	snapshot.Webhook
	rules              []admissionv1.RuleWithOperations
	namespaces, object *metav1.LabelSelector
	service            *admissionv1.ServiceReference
}

// hooksLifetime lets all the guards that fail together share one list of the cluster's webhooks, which can be large.
const hooksLifetime = 2 * time.Second

type sharedHooks struct {
	reading *semaphore.Weighted
	listed  time.Time
	hooks   []hook
}

func newSharedHooks() *sharedHooks { return &sharedHooks{reading: semaphore.NewWeighted(1)} }

func (s *sharedHooks) get(ctx context.Context, live Live) ([]hook, error) {
	if err := s.reading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.reading.Release(1)
	if time.Since(s.listed) > hooksLifetime {
		hooks, err := live.allHooks(ctx)
		if err != nil {
			return nil, err
		}
		s.listed, s.hooks = time.Now(), hooks
	}
	return slices.Clone(s.hooks), nil
}

// webhooks returns the admission webhooks that a write to the lock must pass.
func (r *EvidenceReader) webhooks(ctx context.Context, current lock.Lock) ([]snapshot.Webhook, error) {
	hooks, err := r.hooks.get(ctx, r.Live)
	if err != nil {
		return nil, err
	}
	hooks = slices.DeleteFunc(hooks, func(h hook) bool {
		return !slices.ContainsFunc(h.rules, func(rule admissionv1.RuleWithOperations) bool { return covers(rule, current) }) ||
			!selects(h.object, current.Labels)
	})
	if len(hooks) == 0 {
		return nil, nil
	}
	namespaceLabels, err := get(ctx, r.Client.CoreV1().Namespaces().Get, current.Namespace, (*corev1.Namespace).GetLabels, nil)
	if err != nil {
		return nil, err
	}
	var inPath []snapshot.Webhook
	for _, h := range hooks {
		if !selects(h.namespaces, namespaceLabels) {
			continue
		}
		if h.service != nil {
			if h.Down, err = r.serviceDown(ctx, h.service); err != nil {
				return nil, err
			}
		}
		inPath = append(inPath, h.Webhook)
	}
	return inPath, nil
}

func (l Live) allHooks(ctx context.Context) ([]hook, error) {
	fromCache := metav1.ListOptions{ResourceVersion: "0"}
	mutating, err := l.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, fromCache)
	if err != nil {
		return nil, err
	}
	validating, err := l.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, fromCache)
	if err != nil {
		return nil, err
	}
	describe := func(resource, configuration, name string, policy *admissionv1.FailurePolicyType, conditions []admissionv1.MatchCondition) snapshot.Webhook {
		return snapshot.Webhook{
			Resource: resource, Configuration: configuration, Name: name,
			FailsClosed: ptr.Deref(policy, admissionv1.Fail) == admissionv1.Fail, Conditional: len(conditions) > 0,
		}
	}
	var hooks []hook
	for i := range mutating.Items {
		for _, w := range mutating.Items[i].Webhooks {
			hooks = append(hooks, hook{
				describe("mutatingwebhookconfiguration", mutating.Items[i].Name, w.Name, w.FailurePolicy, w.MatchConditions),
				w.Rules, w.NamespaceSelector, w.ObjectSelector, w.ClientConfig.Service,
			})
		}
	}
	for i := range validating.Items {
		for _, w := range validating.Items[i].Webhooks {
			hooks = append(hooks, hook{
				describe("validatingwebhookconfiguration", validating.Items[i].Name, w.Name, w.FailurePolicy, w.MatchConditions),
				w.Rules, w.NamespaceSelector, w.ObjectSelector, w.ClientConfig.Service,
			})
		}
	}
	return hooks, nil
}

// covers reports whether a rule matches the next write that a candidate makes.
func covers(rule admissionv1.RuleWithOperations, current lock.Lock) bool {
	operation := admissionv1.Create
	if current.Shape == lock.Expiring {
		operation = admissionv1.Update
	}
	resource := current.Resource()
	return ptr.Deref(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope &&
		includes(rule.Operations, operation, "*") && includes(rule.APIGroups, resource.Group, "*") &&
		includes(rule.APIVersions, "v1", "*") && includes(rule.Resources, resource.Resource, resource.Resource+"/*", "*", "*/*")
}

func includes[T comparable](list []T, wanted ...T) bool {
	return slices.ContainsFunc(list, func(item T) bool { return slices.Contains(wanted, item) })
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && parsed.Matches(set)
}

func (l Live) serviceDown(ctx context.Context, service *admissionv1.ServiceReference) (bool, error) {
	external, err := get(ctx, l.Client.CoreV1().Services(service.Namespace).Get, service.Name,
		func(s *corev1.Service) bool { return s.Spec.Type == corev1.ServiceTypeExternalName }, false)
	if external || err != nil {
		return false, err
	}
	list, err := l.Client.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name,
	})
	if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(list.Items, func(slice discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) })
	}), nil
}
