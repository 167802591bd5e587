package observe

import (
	"context"
	"time"

	"leaseguard.io/leaseguard/api/v1alpha1"
	"leaseguard.io/leaseguard/internal/model/lock"
	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/model/workload"
)

// readHolder reads what may prove that a lock's holder is dead.
func readHolder(ctx context.Context, source Source, s *snapshot.Snapshot, e *snapshot.Election) (err error) {
	holder := lock.Holder{LastSeen: lastSeen(source, s, e), TemplateGracePeriod: workload.GracePeriodSeconds(&s.Workload.Template.Spec)}
	s.UseLoggedContainer(e, lock.Claims{}, holder.LastSeen)
	switch {
	case e.Shape == lock.ForLife:
		e.OwnerEvidence = lock.OwnerEvidence{Lock: e.Lock, Holder: holder, Candidates: s.Selected}
		err = readOwnerEvidence(ctx, source, s, &e.OwnerEvidence)
		e.LastSeen = e.OwnerEvidence.LastSeen
	case e.Kind == v1alpha1.KindLease && e.Record.Holder != "":
		claims := source.Claims(ctx, s, e)
		s.UseLoggedContainer(e, claims, holder.LastSeen)
		e.ExitEvidence = lock.ExitEvidence{
			Lock: e.Lock, History: e.History, Container: e.Container, Holder: holder, Pods: s.Selected, Departed: s.Departed, Claims: claims,
		}
		e.ExitEvidence.Watched = source.Recall(ctx, s, e)
		err = readExitEvidence(ctx, source, s, e)
		if e.LastSeen = e.ExitEvidence.LastSeen; e.LastSeen != nil && e.LastSeen.LoggedAcquisition {
			e.Certainty = snapshot.Known
		}
	}
	return err
}

// lastSeen prefers this replica's own sighting, since only the acting one stores what it sees.
// The stored one serves where this replica has yet to see the present holder.
func lastSeen(source Source, s *snapshot.Snapshot, e *snapshot.Election) *v1alpha1.Sighting {
	own, stored := source.LastSeen(e.UID), s.LastSeen(e.UID)
	if own == nil || own.Holder != e.Record.Holder && stored != nil && stored.Holder == e.Record.Holder {
		return stored
	}
	return own
}

func readOwnerEvidence(ctx context.Context, source Source, s *snapshot.Snapshot, c *lock.OwnerEvidence) (err error) {
	if name := c.HolderName(); name != "" {
		// The StatefulSet is read before the pod: scaled down in between, it may have made the pod first.
		if set, ordinal, ok := workload.SplitOrdinal(name); ok {
			owner, err := source.Workload(ctx, c.Lock.Namespace, v1alpha1.TargetReference{Kind: v1alpha1.KindStatefulSet, Name: set})
			if err != nil {
				return err
			}
			c.Ordinal, c.OrdinalWanted = owner != nil, owner != nil && owner.WantsOrdinal(ordinal)
		}
		// The holder is read by name, since the selector may no longer match it.
		if c.Pod, err = source.Pod(ctx, c.Lock.Namespace, name); err != nil {
			return err
		}
	}
	c.LastSeen = c.UpdatedSighting(s.Departed)
	if err := readNode(ctx, source, &c.Holder); err != nil {
		return err
	}
	if _, possible := c.MayBeOrphan(); !possible {
		return nil
	}
	return readKubelets(ctx, source, c.Lock, &c.Holder)
}

// readExitEvidence watches no node while the holder's pod is well, or its kubelet reports on it.
func readExitEvidence(ctx context.Context, source Source, s *snapshot.Snapshot, e *snapshot.Election) error {
	exit := &e.ExitEvidence
	// The selector may match another workload's pod, whose container of this name need not be the one that elects.
	if exit.LastSeen = exit.UpdatedSighting(s.Workload.Owns); exit.LastSeen == nil {
		return nil
	}
	if exit.Pod = lock.WithUID(s.Selected, exit.LastSeen.PodUID); exit.Pod == nil && !exit.LastSeen.Stopped {
		// A pod whose labels were changed leaves the selector's list, and runs on.
		pod, err := source.Pod(ctx, s.Workload.Namespace, exit.LastSeen.Pod)
		if err != nil {
			return err
		}
		if pod != nil && pod.UID == exit.LastSeen.PodUID {
			exit.Pod = pod
		}
	}
	// A single look hears no heartbeat, and releases nothing.
	if exit.Watched.Pods == nil {
		return nil
	}
	// The renewal that outlives an exit wakes no pass, and must be stored.
	if exit.Watched.Pods[exit.LastSeen.PodUID].Exits > exit.LastSeen.OutlivedExits && !e.Silent(s.Clock.Now) {
		s.Clock.RequeueAfter(2 * time.Second)
	}
	if exit.FollowsBoot() {
		// A node that reports another boot while the pod exists may only have been late with it.
		node, err := source.Node(ctx, exit.LastSeen.Node)
		if err != nil {
			return err
		}
		if node.BootID != exit.LastSeen.BootID {
			exit.LastSeen.BootID = ""
		}
	}
	switch wait, needed := exit.NeedsBootIDIn(); {
	case !needed || e.Silent(s.Clock.Now):
	case wait > 0:
		s.Clock.RequeueAfter(max(wait, 2*time.Second))
	default:
		// Without it, a proof only comes later.
		if node, err := source.LiveNode(ctx, exit.LastSeen.Node); err == nil && node.BootID != "" {
			exit.LastSeen.Machine, exit.LastSeen.BootID = node.Machine, node.BootID
		}
	}
	if !exit.NodeInDoubt() {
		return nil
	}
	if err := readNode(ctx, source, &exit.Holder); err != nil {
		return err
	}
	return readKubelets(ctx, source, exit.Lock, &exit.Holder)
}

func readNode(ctx context.Context, source Source, h *lock.Holder) (err error) {
	if h.LastSeen == nil || h.LastSeen.Node == "" || h.LastSeen.Stopped {
		return nil
	}
	// A lagging watch could show the boot before the one that the process runs in.
	if h.Node, err = source.Node(ctx, h.LastSeen.Node); err == nil && h.NeedsBootID() {
		h.Node, err = source.LiveNode(ctx, h.LastSeen.Node)
	}
	if err == nil {
		h.LastSeen = h.SeenOnNode()
	}
	return err
}

func readKubelets(ctx context.Context, source Source, l lock.Lock, h *lock.Holder) error {
	gone := l.UID
	if h.LastSeen != nil {
		gone = h.LastSeen.PodUID
	}
	for _, node := range h.NodesInDoubt() {
		kubelets, err := source.Kubelets(ctx, node, gone)
		if err != nil {
			return err
		}
		h.Kubelets = append(h.Kubelets, kubelets...)
	}
	return nil
}
