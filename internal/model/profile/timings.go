package profile

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
)

// Derived is one knob from which all timings follow.
type Derived struct {
	Knob   v1alpha1.KnobName   `json:"knob"`
	Format v1alpha1.KnobFormat `json:"format"`
	Lease  Linear              `json:"lease"`
	Renew  Linear              `json:"renew"`
	Retry  Linear              `json:"retry"`
}

// Linear is a timing of Factor x value + Offset.
type Linear struct {
	Factor float64         `json:"factor"`
	Offset metav1.Duration `json:"offset"`
}

func (l Linear) at(value time.Duration) time.Duration {
	return time.Duration(l.Factor*float64(value)) + l.Offset.Duration
}

// Timings returns what a value of the knob results in.
func (d Derived) Timings(value time.Duration) knob.Timings {
	return knob.Timings{Lease: d.Lease.at(value), Renew: d.Renew.at(value), Retry: d.Retry.at(value)}
}

// timings is knob.Timings as the data writes it.
type timings struct {
	Lease metav1.Duration `json:"lease"`
	Renew metav1.Duration `json:"renew"`
	Retry metav1.Duration `json:"retry"`
}

func (t timings) value() knob.Timings {
	return knob.Timings{Lease: t.Lease.Duration, Renew: t.Renew.Duration, Retry: t.Retry.Duration}
}
