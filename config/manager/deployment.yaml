apiVersion: apps/v1
kind: Deployment
metadata:
  name: leaseguard
  namespace: leaseguard-system
spec:
  # One acts; both serve the webhook.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: leaseguard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: leaseguard
      annotations:
        leaseguard.io/bridge-image: leaseguard
    spec:
      serviceAccountName: leaseguard
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: manager
        image: leaseguard
        imagePullPolicy: IfNotPresent
        args:
        - --leader-elect
        - --metrics-bind-address=:8443
        - --webhook-cert-secret=leaseguard-webhook
        env:
        - name: BRIDGE_IMAGE
          valueFrom:
            fieldRef:
              fieldPath: metadata.annotations['leaseguard.io/bridge-image']
        ports:
        - {name: webhook, containerPort: 9443}
        - {name: metrics, containerPort: 8443}
        - {name: probes, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: probes}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: probes}
          periodSeconds: 3
          timeoutSeconds: 3
        resources:
          requests: {cpu: 10m, memory: 64Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - name: webhook-cert
          mountPath: /tmp/k8s-webhook-server/serving-certs
          readOnly: true
      volumes:
      - name: webhook-cert
        secret:
          secretName: leaseguard-webhook
