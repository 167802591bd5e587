package diagnose

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/manifest"
)

// electionVerbs is everything that an elector does to its lock.
var electionVerbs = []string{"create", "get", "update"}

// roleRemedy grants the verbs and no more. RBAC cannot limit create by name.
func roleRemedy(subject rbacv1.Subject, key lock.Key, verbs []string) v1alpha1.Remedy {
	rule := func(verbs []string, names ...string) rbacv1.PolicyRule {
		resource := key.Resource()
		return rbacv1.PolicyRule{APIGroups: []string{resource.Group}, Resources: []string{resource.Resource}, ResourceNames: names, Verbs: verbs}
	}
	var rules []rbacv1.PolicyRule
	if byName := slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool { return verb == "create" }); len(byName) > 0 {
		rules = append(rules, rule(byName, key.Name))
	}
	if slices.Contains(verbs, "create") {
		rules = append(rules, rule([]string{"create"}))
	}
	// The verbs are part of the name, so that a later remedy never overwrites what an earlier one granted.
	meta := metav1.ObjectMeta{Namespace: key.Namespace, Name: remedyName(subject, key, verbs...)}
	group := rbacv1.SchemeGroupVersion.String()
	return v1alpha1.Remedy{
		Summary: fmt.Sprintf("Let %s %s %s %s.", subject.Kind, subject.Name, strings.Join(verbs, ", "), key),
		Manifest: manifest.YAML(
			&rbacv1.Role{APIVersion: group, Kind: "Role", ObjectMeta: meta, Rules: rules},
			&rbacv1.RoleBinding{
				APIVersion: group, Kind: "RoleBinding",
				ObjectMeta: meta,
				RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name},
				Subjects:   []rbacv1.Subject{subject},
			}),
	}
}

// flowSchemaPrecedence sorts after the built-in leader election schemas and before the one for all service accounts.
const flowSchemaPrecedence = 250

// flowSchemaRemedy gives the subject's lock calls the priority that only kube-system has by default.
func flowSchemaRemedy(subject rbacv1.Subject, key lock.Key) v1alpha1.Remedy {
	caller := flowcontrolv1.Subject{Kind: flowcontrolv1.SubjectKindUser, User: &flowcontrolv1.UserSubject{Name: subject.Name}}
	if subject.Kind == rbacv1.ServiceAccountKind {
		caller = flowcontrolv1.Subject{
			Kind:           flowcontrolv1.SubjectKindServiceAccount,
			ServiceAccount: &flowcontrolv1.ServiceAccountSubject{Namespace: subject.Namespace, Name: subject.Name},
		}
	}
	resource := key.Resource()
	return v1alpha1.Remedy{
		Summary: "If the API server is queueing requests, this FlowSchema moves the lock's calls to the leader-election priority level. " +
			"It does not help with slow etcd or a slow network.",
		Manifest: manifest.YAML(&flowcontrolv1.FlowSchema{
			APIVersion: flowcontrolv1.SchemeGroupVersion.String(), Kind: "FlowSchema",
			Name: remedyName(subject, key),
			Spec: flowcontrolv1.FlowSchemaSpec{
				PriorityLevelConfiguration: flowcontrolv1.PriorityLevelConfigurationReference{Name: "leader-election"},
				MatchingPrecedence:         flowSchemaPrecedence,
				DistinguisherMethod:        &flowcontrolv1.FlowDistinguisherMethod{Type: flowcontrolv1.FlowDistinguisherMethodByUserType},
				Rules: []flowcontrolv1.PolicyRulesWithSubjects{{
					Subjects: []flowcontrolv1.Subject{caller},
					ResourceRules: []flowcontrolv1.ResourcePolicyRule{{
						APIGroups: []string{resource.Group}, Resources: []string{resource.Resource},
						Namespaces: []string{key.Namespace}, Verbs: electionVerbs,
					}},
				}},
			},
		}),
	}
}

// remedyName is readable, valid, and differs wherever the object's content would.
func remedyName(subject rbacv1.Subject, key lock.Key, verbs ...string) string {
	hash := fnv.New32a()
	_, _ = fmt.Fprint(hash, subject, key, verbs)
	return fmt.Sprintf("%s-election-%08x", strings.TrimRight(key.Name[:min(len(key.Name), 40)], ".-"), hash.Sum32())
}
