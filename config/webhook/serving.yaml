apiVersion: v1
kind: Service
metadata:
  name: leaseguard-webhook
  namespace: leaseguard-system
spec:
  selector:
    app.kubernetes.io/name: leaseguard
  ports:
  - {name: webhook, port: 443, targetPort: webhook}
---
# LeaseGuard fills this in, and rotates it.
apiVersion: v1
kind: Secret
metadata:
  name: leaseguard-webhook
  namespace: leaseguard-system
