package diagnose

import (
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

func blockingWebhook(s *snapshot.Snapshot, e *snapshot.Election) []v1alpha1.Finding {
	for _, webhook := range s.Evidence.Webhooks[e.Key] {
		if webhook.Blocks() && e.State != snapshot.Led {
			return one(v1alpha1.Finding{
				Reason: v1alpha1.ReasonWebhookInterference, Severity: v1alpha1.SeverityCritical,
				Message:  fmt.Sprintf("Admission webhook %s is down, and its failurePolicy is Fail, so every write to %s is refused.", webhook.Name, e.Key),
				Evidence: []string{inPath(webhook) + " Its Service has no ready endpoint."},
				Remedy:   exemptRemedy(webhook, e.Key),
			})
		}
	}
	return nil
}

func inPath(webhook snapshot.Webhook) string {
	return fmt.Sprintf("Webhook %s of %s/%s matches the lock.", webhook.Name, webhook.Resource, webhook.Configuration)
}

// exemptRemedy takes one lock out of a webhook's path and leaves the rest of its policy in force.
func exemptRemedy(webhook snapshot.Webhook, key lock.Key) v1alpha1.Remedy {
	expression := fmt.Sprintf(`!(request.resource.resource == %q && has(request.namespace) && request.namespace == %q && has(request.name) && request.name == %q)`,
		key.Resource().Resource, key.Namespace, key.Name)
	return v1alpha1.Remedy{
		Summary: "Exempt the lock from the webhook, then repair the webhook. Make the same change in the chart or manifest that installs it.",
		Command: fmt.Sprintf(`kubectl patch %s %s -p %s`, webhook.Resource, shellWord(webhook.Configuration), shellWord(fmt.Sprintf(
			`{"webhooks":[{"name":%q,"matchConditions":[{"name":%q,"expression":%q}]}]}`, webhook.Name, remedyName(rbacv1.Subject{}, key), expression))),
	}
}
