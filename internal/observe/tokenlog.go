package observe

import (
	"context"
	"io"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	"leaseguard.io/leaseguard/internal/model/snapshot"
	"leaseguard.io/leaseguard/internal/rules/bootstraptoken"
)

// tokenLog keys a read of a bootstrap controller's log, which is repeated while a Machine is late.
type tokenLog snapshot.ProcessID

const tokenLogLifetime = 30 * time.Second

// LostTokens returns what the running bootstrap controllers have logged of tokens that were gone, as far as that has been read.
func (in *Investigator) LostTokens(s *snapshot.Snapshot, container string) bootstraptoken.Lost {
	lost := bootstraptoken.Lost{}
	for _, process := range s.Candidates(&snapshot.Election{Container: container}) {
		some, _ := fetch(in, s, tokenLog(process.ID()), tokenLogLifetime, func(ctx context.Context) (bootstraptoken.Lost, error) {
			return in.reader.Logs.lostTokens(ctx, process)
		})
		maps.Copy(lost, some)
	}
	return lost
}

func (r *LogReader) lostTokens(ctx context.Context, process snapshot.Process) (lost bootstraptoken.Lost, err error) {
	options := &corev1.PodLogOptions{Container: process.Container, Timestamps: true, TailLines: new(int64(2000)), LimitBytes: new(int64(maxLogBytes))}
	err = r.withLog(ctx, process.Pod, options, func(stream io.Reader) (err error) {
		lost, err = bootstraptoken.ReadLog(stream)
		return err
	})
	return lost, err
}
