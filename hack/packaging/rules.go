package packaging

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/manifest"
)

var (
	reading = []string{"get", "list", "watch"}
	// A write to these groups is a report or a question, and changes no target.
	harmlessGroups = []string{v1alpha1.GroupVersion.Group, "events.k8s.io", "authentication.k8s.io", "authorization.k8s.io"}
	// A resource that is missing here is granted per namespace, and so too little rather than too much.
	clusterScoped = []string{
		"nodes", "namespaces", "tokenreviews", "subjectaccessreviews", "customresourcedefinitions", "leaseguardpolicies", "leaseguardpolicies/status",
		"mutatingwebhookconfigurations", "validatingwebhookconfigurations",
	}
)

// keep narrows each rule, and drops those that are left with nothing.
func keep(rules []rbacv1.PolicyRule, narrow func(*rbacv1.PolicyRule)) (kept []rbacv1.PolicyRule) {
	for _, rule := range rules {
		rule = *rule.DeepCopy()
		if narrow(&rule); len(rule.Verbs) > 0 && len(rule.Resources) > 0 {
			kept = append(kept, rule)
		}
	}
	return kept
}

func withoutWrites(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	return keep(rules, func(rule *rbacv1.PolicyRule) {
		if slices.ContainsFunc(rule.APIGroups, func(group string) bool { return !slices.Contains(harmlessGroups, group) }) {
			rule.Verbs = slices.DeleteFunc(rule.Verbs, func(verb string) bool { return !slices.Contains(reading, verb) })
		}
	})
}

// scopedRules separates the rules that a RoleBinding cannot grant.
type scopedRules struct {
	Cluster    []rbacv1.PolicyRule `json:"cluster"`
	Namespaced []rbacv1.PolicyRule `json:"namespaced"`
}

func byScope(rules []rbacv1.PolicyRule) scopedRules {
	inScope := func(cluster bool) []rbacv1.PolicyRule {
		return keep(rules, func(rule *rbacv1.PolicyRule) {
			rule.Resources = slices.DeleteFunc(rule.Resources, func(resource string) bool { return slices.Contains(clusterScoped, resource) != cluster })
		})
	}
	return scopedRules{Cluster: inScope(true), Namespaced: inScope(false)}
}

func readOnlyRole(s *source) (Files, error) {
	role := s.role.DeepCopy()
	role.Rules = withoutWrites(role.Rules)
	return Files{"config/read-only/role.yaml": joined([]byte(manifest.YAML(role)))}, nil
}
