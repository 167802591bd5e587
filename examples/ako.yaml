# "AKO lost the leadership": a lone replica exits each time that a renewal times out. AKO 2.1.1 fixes that.
# Before it the timings are constants, so only the bridge can stretch them.
apiVersion: leaseguard.io/v1alpha1
kind: LeaseGuard
metadata:
  name: ako
  namespace: avi-system
spec:
  targetRef: {kind: StatefulSet, name: ako}
  stretch:
    method: Bridge
