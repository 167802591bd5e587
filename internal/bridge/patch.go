package bridge

import (
	"encoding/json"
	"maps"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/types"

	"leaseguard.io/leaseguard/internal/bridge/ledger"
)

// fields is a JSON object whose values stay as they were written.
type fields map[string]json.RawMessage

// only reports whether the object has no field but these.
func (f fields) only(names ...string) bool {
	others := maps.Clone(f)
	for _, name := range names {
		delete(others, name)
	}
	return len(others) == 0
}

// gives reports whether the field is there and is not null.
func (f fields) gives(name string) bool { return f[name] != nil && string(f[name]) != "null" }

// patch is a PATCH whose whole effect on the election record is known. On those five plain fields,
// a merge patch, a strategic merge patch and an apply that names a holder all mean the same.
type patch struct {
	object, metadata, spec fields
	// given holds the values that the patch sets.
	given ledger.Lease
	apply bool
}

// patch returns nil for a JSON patch, for YAML, and for a body with a directive or a field that the bridge does not know.
func (m message) patch() *patch {
	p := &patch{metadata: fields{}}
	if json.Unmarshal(m.body, &p.object) != nil || json.Unmarshal(m.body, &p.given) != nil || json.Unmarshal(p.object["spec"], &p.spec) != nil ||
		p.object.gives("metadata") && json.Unmarshal(p.object["metadata"], &p.metadata) != nil {
		return nil
	}
	if len(p.spec) == 0 || !p.object.only("apiVersion", "kind", "metadata", "spec") ||
		!p.metadata.only("name", "namespace", "resourceVersion", "labels", "annotations", "ownerReferences") ||
		!p.spec.only("holderIdentity", "leaseDurationSeconds", "acquireTime", "renewTime", "leaseTransitions") {
		return nil
	}
	switch types.PatchType(m.mediaType()) {
	case types.MergePatchType, types.StrategicMergePatchType:
		return p
	case types.ApplyYAMLPatchType:
		// An apply may remove what it leaves out, depending on who owns that.
		if p.spec.gives("holderIdentity") && p.spec.gives("leaseDurationSeconds") && p.spec.gives("renewTime") {
			p.apply = true
			return p
		}
	case types.JSONPatchType, types.ApplyCBORPatchType:
	}
	return nil
}

// fits reports whether the patch can be meant for this Lease.
func (p *patch) fits(base *ledger.Lease) bool {
	return base != nil && (p.given.ResourceVersion == "" || p.given.ResourceVersion == base.ResourceVersion)
}

// appliedTo returns the Lease that an update with the same meaning would hold. If the patch gives no duration, that is
// the controller's own or none: one that somebody else recorded does not say how long this controller leads after a renewal.
func (p *patch) appliedTo(base *ledger.Lease, ownSeconds *int32) (*ledger.Lease, error) {
	spec := base.Spec
	spec.LeaseDurationSeconds = ownSeconds
	before, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	after, err := jsonpatch.MergePatch(before, p.object["spec"])
	if err != nil {
		return nil, err
	}
	asked := &ledger.Lease{ObjectMeta: base.ObjectMeta}
	if err := json.Unmarshal(after, &asked.Spec); err != nil {
		return nil, err
	}
	// fabric8 means to clear the holder when it releases, but leaves the null out. Its one-second term must not be lengthened.
	if p.spec["holderIdentity"] == nil && p.spec.gives("acquireTime") && string(p.spec["leaseDurationSeconds"]) == "1" {
		asked.Spec.HolderIdentity = nil
	}
	return asked, nil
}

// body returns the patch with the planned duration, and the planned version as its precondition.
// Without one, a renewal that arrived late would land on the next holder's record.
func (p *patch) body(planned *ledger.Lease) ([]byte, error) {
	// Strings, numbers and what was read as JSON always encode.
	object, metadata, spec := maps.Clone(p.object), maps.Clone(p.metadata), maps.Clone(p.spec)
	metadata["resourceVersion"], _ = json.Marshal(planned.ResourceVersion)
	if seconds := planned.Spec.LeaseDurationSeconds; seconds != nil {
		spec["leaseDurationSeconds"], _ = json.Marshal(seconds)
	}
	object["metadata"], _ = json.Marshal(metadata)
	object["spec"], _ = json.Marshal(spec)
	return json.Marshal(object)
}

// patchTo returns a patch that sets every field that the Lease's spec has.
func patchTo(lease *ledger.Lease) (*patch, error) {
	spec, err := json.Marshal(lease.Spec)
	if err != nil {
		return nil, err
	}
	p := &patch{object: fields{}, metadata: fields{}}
	return p, json.Unmarshal(spec, &p.spec)
}
