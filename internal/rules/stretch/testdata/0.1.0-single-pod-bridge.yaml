# status.stretch as LeaseGuard 0.1.0 stored it.
basis: SinglePod
lastNeeded: "2029-12-31T23:33:30Z"
lastStall:
  ended: "2029-12-31T23:33:30Z"
  length: 20s
original:
- leaseDuration: 15s
  lock: Lease/ns/lock
  retryPeriod: 2s
phase: InForce
revision: b5c6429a92c86abe
setting: '{"containers":[{"name":"manager","leaseSeconds":137,"bridged":["ns/lock"]}]}'
since: "2029-12-31T23:33:10Z"
stallsSurvived: 1
written:
  generation: 1
  uid: uid
