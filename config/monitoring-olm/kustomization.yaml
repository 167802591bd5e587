# Under OLM, the metrics are served with the certificate that OLM issues for the webhook.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../monitoring
patches:
- target: {kind: ServiceMonitor}
  patch: |
    - op: replace
      path: /spec/endpoints/0/tlsConfig
      value:
        serverName: leaseguard-service.leaseguard-system.svc
        ca:
          secret: {name: leaseguard-service-cert, key: olmCAKey}
