# A first trial: no webhook, and no right to change a target or a lock.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../default
patches:
- path: role.yaml
- target: {kind: Deployment}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --read-only}
- target: {kind: MutatingWebhookConfiguration}
  path: delete.yaml
- target: {kind: Service, name: leaseguard-webhook}
  path: delete.yaml
- target: {kind: ClusterRole|ClusterRoleBinding, name: leaseguard-certificate}
  path: delete.yaml
