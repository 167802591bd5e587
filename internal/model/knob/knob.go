// Package knob reads and sets a container's flags and environment variables.
package knob

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/api/v1alpha1"
)

// Reasons why a knob cannot be read or set.
var (
	ErrIndirect     = errors.New("its value comes from a ConfigMap, a Secret or another reference")
	ErrScript       = errors.New("the command is a shell script")
	ErrImageCommand = errors.New("the container has no command or args, and a first argument would replace the image's own")
)

// Setting is a knob with a value.
type Setting struct {
	Name  v1alpha1.KnobName
	Value string
}

func (s Setting) String() string { return string(s.Name) + "=" + s.Value }

// IsFlag tells a flag from an environment variable.
func IsFlag(name v1alpha1.KnobName) bool { return strings.HasPrefix(string(name), "-") }

// Lookup returns a knob's value, with $(VAR) references expanded. The last of a repeated flag wins.
func Lookup(c *corev1.Container, name v1alpha1.KnobName) (value string, found bool, err error) {
	if !IsFlag(name) {
		return lookupEnv(c.Env, string(name))
	}
	if setInScript(c, name) {
		return "", true, fmt.Errorf("%s: %w", name, ErrScript)
	}
	words := commandLine(c)
	for i, word := range words {
		if flag, inline, hasInline := splitFlag(*word); sameFlag(flag, name) {
			found, value = true, inline
			if !hasInline && i+1 < len(words) {
				value = *words[i+1]
			}
		}
	}
	value, err = expand(value, c.Env)
	return value, found, err
}

// MayBeInherited reports whether envFrom may give a variable a value that the pod spec does not show.
func MayBeInherited(c *corev1.Container, name v1alpha1.KnobName) bool {
	_, found, _ := lookupEnv(c.Env, string(name))
	return name != "" && !IsFlag(name) && !found &&
		slices.ContainsFunc(c.EnvFrom, func(source corev1.EnvFromSource) bool { return strings.HasPrefix(string(name), source.Prefix) })
}

// Switch returns the value of a boolean knob. Unlike other flags, it never takes the next word.
func Switch(c *corev1.Container, name v1alpha1.KnobName) (on, known bool) {
	value, _, _ := lookupEnv(c.Env, string(name))
	for _, word := range commandLine(c) {
		if flag, inline, hasInline := splitFlag(*word); sameFlag(flag, name) {
			if value = "true"; hasInline {
				value, _ = expand(inline, c.Env)
			}
		}
	}
	on, err := strconv.ParseBool(value)
	return on, err == nil
}

// Set gives a knob a value, wherever and however often it occurs.
func Set(c *corev1.Container, name v1alpha1.KnobName, value string) error {
	if !IsFlag(name) {
		setEnv(c, string(name), value)
		return nil
	}
	if setInScript(c, name) {
		return ErrScript
	}
	found, words := false, commandLine(c)
	for i, word := range words {
		flag, _, hasInline := splitFlag(*word)
		if !sameFlag(flag, name) {
			continue
		}
		if found = true; hasInline || i+1 == len(words) {
			*word = flag + "=" + value
		} else {
			*words[i+1] = value
		}
	}
	if found {
		return nil
	}
	return addFlag(c, string(name)+"="+value)
}

func addFlag(c *corev1.Container, flag string) error {
	// Beside another election flag is the one place known to be parsed as flags of the elector.
	for _, words := range []*[]string{&c.Args, &c.Command} {
		if i := slices.IndexFunc(*words, isElectionFlag); i >= 0 {
			*words = slices.Insert(*words, i, flag)
			return nil
		}
	}
	switch {
	case len(c.Command)+len(c.Args) == 0:
		return ErrImageCommand
	case runsScript(c):
		return ErrScript
	}
	c.Args = append(c.Args, flag)
	return nil
}

// Elects reports whether the container is given any flag about leader election.
func Elects(c *corev1.Container) bool {
	return slices.ContainsFunc(c.Command, isElectionFlag) || slices.ContainsFunc(c.Args, isElectionFlag)
}

func isElectionFlag(word string) bool {
	flag, _, _ := splitFlag(word)
	return strings.Contains(flag, "leader")
}

var shellCommandOption = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)

func runsScript(c *corev1.Container) bool {
	words := slices.Concat(c.Command, c.Args)
	shell := slices.IndexFunc(words, func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "ash", "dash", "zsh"}, path.Base(word))
	})
	return shell >= 0 && slices.ContainsFunc(words[shell:], shellCommandOption.MatchString)
}

// setInScript reports whether a shell script passes the flag, whose value only the shell can tell.
func setInScript(c *corev1.Container, name v1alpha1.KnobName) bool {
	return runsScript(c) && slices.ContainsFunc(commandLine(c), func(word *string) bool {
		fields := strings.Fields(*word)
		return len(fields) > 1 && slices.ContainsFunc(fields, func(field string) bool {
			flag, _, _ := splitFlag(strings.Trim(field, `"'`))
			return sameFlag(flag, name)
		})
	})
}

// commandLine points at the words of command and args, which the runtime joins.
func commandLine(c *corev1.Container) []*string {
	words := make([]*string, 0, len(c.Command)+len(c.Args))
	for _, list := range [][]string{c.Command, c.Args} {
		for i := range list {
			words = append(words, &list[i])
		}
	}
	return words
}

func splitFlag(word string) (flag, value string, hasValue bool) {
	flag, value, hasValue = strings.Cut(word, "=")
	if !strings.HasPrefix(flag, "-") || strings.ContainsAny(flag, " \t\n") {
		return "", "", false
	}
	return flag, value, hasValue
}

// sameFlag ignores the number of dashes, as Go's flag package does.
func sameFlag(flag string, name v1alpha1.KnobName) bool {
	return flag != "" && IsFlag(name) && strings.TrimLeft(flag, "-") == strings.TrimLeft(string(name), "-")
}

func lookupEnv(env []corev1.EnvVar, name string) (value string, found bool, err error) {
	for i, variable := range slices.Backward(env) {
		if variable.Name != name {
			continue
		}
		if variable.ValueFrom != nil {
			return "", true, fmt.Errorf("%s: %w", name, ErrIndirect)
		}
		// A variable sees only those defined before it.
		value, err = expand(variable.Value, env[:i])
		return value, true, err
	}
	return "", false, nil
}

func setEnv(c *corev1.Container, name, value string) {
	variable, found := corev1.EnvVar{Name: name, Value: value}, false
	for i := range c.Env {
		if c.Env[i].Name == name {
			c.Env[i], found = variable, true
		}
	}
	if !found {
		c.Env = append(c.Env, variable)
	}
}

var reference = regexp.MustCompile(`\$\(([^)]*)\)`)

// expand resolves a value that holds one reference. Following several could take exponential time.
func expand(value string, env []corev1.EnvVar) (string, error) {
	match := reference.FindStringSubmatchIndex(value)
	if match == nil {
		return value, nil
	}
	name, rest := value[match[2]:match[3]], value[match[1]:]
	resolved, found, err := lookupEnv(env, name)
	if err == nil && (!found || reference.MatchString(rest)) {
		err = fmt.Errorf("$(%s): %w", name, ErrIndirect)
	}
	if err != nil {
		return "", err
	}
	return value[:match[0]] + resolved + rest, nil
}
