# status.stretch as LeaseGuard 0.1.0 stored it.
basis: LogWording
lastNeeded: "2029-12-31T23:34:30Z"
lastStall:
  ended: "2029-12-31T23:34:30Z"
  length: 20s
original:
- leaseDuration: 15s
  lock: Lease/ns/lock
  retryPeriod: 2s
phase: InForce
revision: b5c6429a92c86abe
setting: '{"containers":[{"name":"manager","leaseSeconds":137,"knobs":[{"name":"--leader-elect-lease-duration","seconds":137},{"name":"--leader-elect-renew-deadline","seconds":65}],"maxRetry":{"name":"--leader-elect-retry-period","seconds":6}}]}'
since: "2029-12-31T23:34:10Z"
stallsSurvived: 1
written:
  generation: 1
  uid: uid
