package profile

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/knob"
)

// SetKnob is [knob.Set], but that it gives a container its first argument if the image is known to have none of its own.
func SetKnob(c *corev1.Container, name v1alpha1.KnobName, value string) error {
	err := knob.Set(c, name, value)
	if !errors.Is(err, knob.ErrImageCommand) {
		return err
	}
	// A catalog that does not load knows no image.
	entries, _ := catalog()
	if !slices.ContainsFunc(entries, func(e entry) bool { return e.EntrypointOnly && e.describes(c, parseImage(c.Image)) }) {
		return err
	}
	c.Args = []string{knob.Setting{Name: name, Value: value}.String()}
	return nil
}
