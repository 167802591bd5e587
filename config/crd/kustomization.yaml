apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/leaseguard.io_leaseguardpolicies.yaml
- bases/leaseguard.io_leaseguards.yaml
