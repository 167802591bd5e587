apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- manifests.yaml
- serving.yaml
patches:
# No other pod in the cluster reaches the webhook.
- patch: |
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata:
      name: leaseguard
    webhooks:
    - name: stretch.leaseguard.io
      objectSelector:
        matchLabels:
          leaseguard.io/stretched: "true"
# The rules are one atomic field, so a default left out would be a conflict under server-side apply.
- target: {kind: MutatingWebhookConfiguration}
  patch: |
    - {op: add, path: /webhooks/0/rules/0/scope, value: Namespaced}
