package repair_test

import (
	"testing"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
)

func TestALeaseIsKeptWhileItsHolderHasTheConfigMapToo(t *testing.T) {
	for name, tt := range map[string]struct {
		edit     func(*lock.Lock)
		released bool
	}{
		"one lock in two objects":  {func(*lock.Lock) {}, false},
		"left by an older version": {func(l *lock.Lock) { l.Record.Holder = "web-w" + processSuffix }, true},
		"of another election":      {func(l *lock.Lock) { l.Name = "other" }, true},
	} {
		c := newCrash(func(c *crash) {
			configMap := c.election.Lock
			configMap.Kind = v1alpha1.KindConfigMap
			tt.edit(&configMap)
			c.Elections = append(c.Elections, &snapshot.Election{Lock: configMap})
		})
		if why := c.MissingProof(c.election); c.proven() != tt.released || !tt.released && why == "" {
			t.Errorf("%s: released = %t, explained as %q", name, c.proven(), why)
		}
	}
}
