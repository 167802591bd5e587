# Generated from config/ by `make generate`. Do not edit.
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: leaseguard
  name: leaseguard
  namespace: leaseguard-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: leaseguard
  template:
    metadata:
      annotations:
        leaseguard.io/bridge-image: leaseguard:dev
      labels:
        app.kubernetes.io/name: leaseguard
    spec:
      containers:
      - args:
        - --leader-elect
        - --metrics-bind-address=:8443
        - --webhook-cert-secret=leaseguard-tls
        env:
        - name: BRIDGE_IMAGE
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['leaseguard.io/bridge-image']
        image: leaseguard:dev
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            sleep:
              seconds: 2
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: probes
          timeoutSeconds: 5
        name: manager
        ports:
        - containerPort: 9443
          name: webhook
        - containerPort: 8443
          name: metrics
        - containerPort: 8081
          name: probes
        readinessProbe:
          httpGet:
            path: /readyz
            port: probes
          periodSeconds: 3
          timeoutSeconds: 3
        resources:
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /tmp/k8s-webhook-server/serving-certs
          name: certificate
          readOnly: true
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: leaseguard
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: leaseguard
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: leaseguard
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - name: certificate
        secret:
          secretName: leaseguard-tls
