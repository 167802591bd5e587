package v1alpha1

import "time"

// Duration is a Go duration such as 90s or 1h30m. It stays a string so that a write
// by LeaseGuard never respells it, which a GitOps tool would see as drift.
// +kubebuilder:validation:MaxLength=20
// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$`
type Duration string

// Or returns the duration, or fallback for a guard that never passed the API server's defaulting.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if parsed, err := time.ParseDuration(string(d)); err == nil {
		return parsed
	}
	return fallback
}
