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
        leaseguard.io/bridge-image: leaseguard:dev
    spec:
      serviceAccountName: leaseguard
      priorityClassName: leaseguard
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: leaseguard
        matchLabelKeys: [pod-template-hash]
      # No UID, so that OpenShift can assign one.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: manager
        image: leaseguard:dev
        imagePullPolicy: IfNotPresent
        args:
        - --leader-elect
        - --metrics-bind-address=:8443
        - --webhook-cert-secret=leaseguard-tls
        env:
        - name: BRIDGE_IMAGE
          valueFrom:
            fieldRef:
              apiVersion: v1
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
        # The webhook goes on answering until its Service has dropped this pod.
        lifecycle:
          preStop:
            sleep: {seconds: 2}
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          requests: {cpu: 10m, memory: 64Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - name: certificate
          mountPath: /tmp/k8s-webhook-server/serving-certs
          readOnly: true
      volumes:
      - name: certificate
        secret:
          secretName: leaseguard-tls
