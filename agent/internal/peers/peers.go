// Package peers keeps the processes of a data-parallel run in step. Rank 0 leads.
package peers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/forage-rl/forage/agent/internal/metrics"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/cores"
)

// Link reaches the other processes. It is nil for a run that trains alone.
type Link interface {
	Rank() int
	Size() int
	Send(rank int, message []byte)
	Receive(rank int) []byte
	Sum64(values []float64)
}

// gather gives the leader every process's value, in order, and the others nothing.
func gather[T any](p Link, own T) (all []T, err error) {
	if p.Rank() > 0 {
		message, err := json.Marshal(own)
		p.Send(0, message)
		return nil, err
	}
	all = append(make([]T, 0, p.Size()), own)[:p.Size()]
	for rank := 1; rank < len(all); rank++ {
		err = errors.Join(err, json.Unmarshal(p.Receive(rank), &all[rank]))
	}
	return all, err
}

// scatter is the reverse.
func scatter[T any](p Link, all []T) (own T, err error) {
	if p.Rank() > 0 {
		return own, json.Unmarshal(p.Receive(0), &own)
	}
	for rank := 1; rank < len(all); rank++ {
		message, failed := json.Marshal(all[rank])
		p.Send(rank, message)
		err = errors.Join(err, failed)
	}
	return all[0], err
}

// Broadcast returns the leader's value.
func Broadcast[T any](p Link, own T) (T, error) {
	if p == nil {
		return own, nil
	}
	return scatter(p, slices.Repeat([]T{own}, p.Size()))
}

// Pool moves the followers' means, such as their episodes' returns, to the leader.
func Pool(p Link, own metrics.Means) error {
	if p == nil {
		return nil
	}
	all, err := gather(p, own)
	if p.Rank() > 0 {
		clear(own)
		return err
	}
	for _, theirs := range all[1:] {
		own.Merge(theirs)
	}
	return err
}

// Place is a process's share of its machine.
type Place struct {
	Index   int // among the processes there
	Sharing int // how many have its cores
}

// Meet checks that all the processes have the same settings, and shares out each machine.
func Meet(p Link, settings config.Values) (Place, error) {
	type introduction struct {
		Host, Cores string
		Settings    config.Values
	}
	own := introduction{Cores: cores.Mask(), Settings: settings}
	own.Host, _ = os.Hostname() // Without names, all count as one machine.
	all, err := gather(p, own)
	if err != nil {
		return Place{}, err
	}
	places, counts := make([]Place, len(all)), map[string]int{}
	for rank, other := range all {
		if changes := config.Diff(own.Settings, other.Settings); len(changes) > 0 {
			return Place{}, fmt.Errorf("the processes train one model, but rank %d differs from rank 0: %v; FORAGE_MPI=off lets each train alone", rank, changes[0])
		}
		places[rank].Index = counts[other.Host]
		counts[other.Host]++
		counts[other.Host+" "+other.Cores]++
	}
	for rank, other := range all {
		places[rank].Sharing = counts[other.Host+" "+other.Cores]
	}
	return scatter(p, places)
}

// Accord is what the processes have agreed on, so that all take the same turns in the loop.
type Accord struct {
	Asked   context.Context // this process's own
	Overdue bool            // some process wants a checkpoint

	link     Link
	cancel   context.CancelCauseFunc
	episodes int64 // all processes', as last counted
}

var errPeerStopped = errors.New("another process was stopped")

// Begin returns the loop's context, which among peers ends only by agreement. The caller must End.
func (k *Accord) Begin(ctx context.Context, p Link, episodes int64) context.Context {
	*k = Accord{Asked: ctx, link: p, cancel: func(error) {}, episodes: episodes}
	if p != nil {
		ctx, k.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	}
	return ctx
}

// End frees that context.
func (k *Accord) End() { k.cancel(nil) }

// Agree spreads any process's reason to stop or to save, and adds the episodes that the others have ended since the last call.
func (k *Accord) Agree(stopped, late bool, episodes int64) (anyStopped bool, allEpisodes int64) {
	cause := context.Cause(k.Asked)
	votes := []float64{metrics.Indicator(cause != nil), metrics.Indicator(stopped), metrics.Indicator(late), float64(episodes - k.episodes)}
	if k.link.Sum64(votes); votes[0] > 0 {
		k.cancel(cmp.Or(cause, errPeerStopped))
	}
	k.Overdue = votes[2] > 0
	k.episodes += int64(votes[3])
	return votes[1] > 0, k.episodes
}
