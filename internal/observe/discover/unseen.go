package discover

import (
	"maps"
	"regexp"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"leaseguard.io/leaseguard/internal/model/safetext"
)

// unseen collects what a survey could not see, each thing once.
type unseen struct {
	mu    sync.Mutex
	notes map[string]bool
}

func (u *unseen) note(text string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.notes == nil {
		u.notes = map[string]bool{}
	}
	u.notes[safetext.Line(text, 500)] = true
}

var refusedCall = regexp.MustCompile(`cannot (\w+) resource "([^"]+)"`)

// tolerate notes a refusal, and returns any other error.
func (u *unseen) tolerate(err error) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	if call := refusedCall.FindStringSubmatch(err.Error()); call != nil {
		u.note("You may not " + call[1] + " " + call[2] + ".")
	} else {
		u.note(err.Error())
	}
	return nil
}

// goOnWithout notes a failure that costs only a part of the survey.
func (u *unseen) goOnWithout(err error) {
	if err = u.tolerate(err); err != nil {
		u.note(err.Error())
	}
}

func (u *unseen) list() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Sorted(maps.Keys(u.notes))
}
