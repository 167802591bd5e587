apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: leaseguard
  namespace: leaseguard-system
spec:
  displayName: LeaseGuard
  sourceType: grpc
  image: leaseguard-catalog:dev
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
