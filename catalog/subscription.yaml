# Generated from config/ by `make generate`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
    pod-security.kubernetes.io/enforce: restricted
  name: leaseguard-system
---
apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: leaseguard
  namespace: leaseguard-system
spec:
  displayName: LeaseGuard
  sourceType: grpc
  image: leaseguard-catalog:v0.1.0
  grpcPodConfig:
    securityContextConfig: restricted
    # The image holds only files; OLM serves them with its own opm.
    extractContent:
      catalogDir: /configs
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: leaseguard
  namespace: leaseguard-system
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: leaseguard
  namespace: leaseguard-system
spec:
  name: leaseguard
  channel: candidate
  source: leaseguard
  sourceNamespace: leaseguard-system
