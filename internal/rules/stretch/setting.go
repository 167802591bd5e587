// Package stretch decides how far, and when, a target's deadlines are lengthened, and what that does to a pod. It does no I/O.
package stretch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/bridge/inject"
	"leaseguard.io/leaseguard/internal/model/knob"
	"leaseguard.io/leaseguard/internal/model/profile"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// Setting is the annotation on a pod template. It holds names and numbers only,
// so that whoever can write it gains no image, command or free-form value.
type Setting struct {
	Containers []ContainerSetting `json:"containers"`
	// Rollout is raised to start a rollout with the same timings. It does nothing to a pod.
	Rollout int32 `json:"rollout,omitempty"`
}

// ContainerSetting is the stretch of one container, through knobs or through the bridge.
type ContainerSetting struct {
	Name string `json:"name"`
	// LeaseSeconds is the duration that its locks will record.
	LeaseSeconds int32   `json:"leaseSeconds,omitempty"`
	Knobs        []Value `json:"knobs,omitempty"`
	// MaxRetry is the longest retry period with which the knobs' values are safe. A pod that is given a longer one stays unstretched.
	MaxRetry *Value `json:"maxRetry,omitempty"`
	// Bridged are the Leases, as namespace/name, that the bridge guards.
	Bridged []string `json:"bridged,omitempty"`
}

// Value is a knob with a number of seconds. In Knobs, it is the least that the knob is set to.
type Value struct {
	Name    v1alpha1.KnobName   `json:"name"`
	Seconds int32               `json:"seconds"`
	Format  v1alpha1.KnobFormat `json:"format,omitempty"`
}

// BridgeImage is where the sidecar comes from. It is the operator's choice, never the annotation's.
type BridgeImage string

// Encode returns the annotation's value.
func (s Setting) Encode() string {
	encoded, err := json.Marshal(s)
	utilruntime.Must(err)
	return string(encoded)
}

const (
	maxAnnotationBytes = 8 << 10
	maxSeconds         = 24 * 60 * 60
)

var knobName = regexp.MustCompile(`^(--?[A-Za-z][-A-Za-z0-9_.]*|[A-Za-z][A-Za-z0-9]*_[A-Za-z0-9_]*)$`)

// Decode reads and checks an annotation's value.
func Decode(annotation string) (Setting, error) {
	var s Setting
	if len(annotation) > maxAnnotationBytes {
		return s, fmt.Errorf("annotation %s is longer than %d bytes", v1alpha1.StretchAnnotation, maxAnnotationBytes)
	}
	err := json.Unmarshal([]byte(annotation), &s)
	if err == nil && (len(s.Containers) == 0 || slices.ContainsFunc(s.Containers, ContainerSetting.malformed)) {
		err = errors.New("it holds something other than names and timings")
	}
	if err != nil {
		return Setting{}, fmt.Errorf("annotation %s: %w", v1alpha1.StretchAnnotation, err)
	}
	return s, nil
}

func (c ContainerSetting) malformed() bool {
	return validation.IsDNS1123Label(c.Name) != nil || c.LeaseSeconds < 0 || c.LeaseSeconds > maxSeconds ||
		slices.ContainsFunc(c.Knobs, Value.malformed) || c.MaxRetry != nil && c.MaxRetry.malformed() ||
		slices.ContainsFunc(c.Bridged, func(lease string) bool {
			namespace, name, _ := strings.Cut(lease, "/")
			return validation.IsDNS1123Label(namespace) != nil || validation.IsDNS1123Subdomain(name) != nil
		})
}

func (v Value) malformed() bool {
	return !knobName.MatchString(string(v.Name)) || v.Seconds <= 0 || v.Seconds > maxSeconds
}

// AnnotationOf returns the setting on a pod or a pod template, if it has the label.
func AnnotationOf(meta *metav1.ObjectMeta) (annotation string, labelled bool) {
	if meta.Labels[v1alpha1.StretchedLabel] != "true" {
		return "", false
	}
	return meta.Annotations[v1alpha1.StretchAnnotation], true
}

// Apply returns the pod as stretched. It is all or nothing: a long deadline beside a short lease would not start.
func (s Setting) Apply(pod *corev1.Pod, image BridgeImage) (*corev1.Pod, error) {
	pod = pod.DeepCopy()
	for _, setting := range s.Containers {
		c := workload.Container(&pod.Spec, setting.Name)
		if c == nil {
			return nil, fmt.Errorf("the pod has no container %s", setting.Name)
		}
		if limit := setting.MaxRetry; limit != nil {
			if retry, err := knob.Duration(c, limit.Name, limit.Format); err != nil || retry > seconds(limit.Seconds) {
				return nil, fmt.Errorf("container %s: %w", c.Name, cmp.Or(err, fmt.Errorf("%s is over %s", limit.Name, limit.text())))
			}
		}
		for _, value := range setting.Knobs {
			met, err := value.metBy(c)
			if err == nil && !met {
				err = profile.SetKnob(c, value.Name, value.text())
			}
			if err != nil {
				return nil, fmt.Errorf("setting %s on container %s: %w", value.Name, c.Name, err)
			}
		}
	}
	if config, bridged := s.bridge(); bridged {
		config.Image = string(image)
		if err := inject.Into(pod, config); err != nil {
			return nil, fmt.Errorf("adding the bridge: %w", err)
		}
	}
	return pod, nil
}

// AppliedTo reports whether the pod runs with this setting.
func (s Setting) AppliedTo(pod *corev1.Pod) bool {
	for _, setting := range s.Containers {
		c := workload.Container(&pod.Spec, setting.Name)
		if c == nil || slices.ContainsFunc(setting.Knobs, func(value Value) bool { met, _ := value.metBy(c); return !met }) {
			return false
		}
	}
	config, bridged := s.bridge()
	return !bridged || inject.Injected(pod, config)
}

// metBy also accepts a longer value: what the user set is never shortened.
func (v Value) metBy(c *corev1.Container) (bool, error) {
	current, err := knob.Duration(c, v.Name, v.Format)
	return current >= seconds(v.Seconds), err
}

func (v Value) text() string { return knob.Format(v.Seconds, v.Format) }

func seconds(count int32) time.Duration { return time.Duration(count) * time.Second }

func (s Setting) bridge() (config inject.Config, bridged bool) {
	for _, c := range s.Containers {
		if len(c.Bridged) > 0 {
			config.Containers, config.Leases = append(config.Containers, c.Name), append(config.Leases, c.Bridged...)
			config.Duration = seconds(c.LeaseSeconds)
		}
	}
	return config, len(config.Containers) > 0
}

// LeaseOf is the duration that a container's locks will record. It is zero if they are not stretched.
func (s Setting) LeaseOf(container string) time.Duration {
	if i := slices.IndexFunc(s.Containers, func(c ContainerSetting) bool { return c.Name == container }); i >= 0 {
		return seconds(s.Containers[i].LeaseSeconds)
	}
	return 0
}

// lengthensLeases reports whether a leader may work on for longer than its own lease. It is false
// of an interim setting, and of one that only raises the bootstrap token TTL.
func (s Setting) lengthensLeases() bool {
	return slices.ContainsFunc(s.Containers, ContainerSetting.lengthensLease)
}

func (c ContainerSetting) lengthensLease() bool { return c.LeaseSeconds > interimBridgeSeconds }

// String describes the setting as a person would make it.
func (s Setting) String() string {
	var parts []string
	for _, c := range s.Containers {
		var words []string
		if len(c.Bridged) > 0 {
			words = append(words, fmt.Sprintf("the bridge with a %ds lease", c.LeaseSeconds))
		}
		for _, value := range c.Knobs {
			words = append(words, string(value.Name)+"="+value.text())
		}
		parts = append(parts, strings.Join(words, " ")+" on container "+c.Name)
	}
	return strings.Join(parts, " and ")
}
