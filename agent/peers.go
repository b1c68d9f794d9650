package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent/internal/folder"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/cores"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// Peers are the processes of a data-parallel run. Each has its own environments and random numbers,
// and all have the same weights. Rank 0 leads: it alone logs, evaluates, calls back and writes.
//
// After an error other than an interruption, the others may be waiting, and the caller must end them.
type Peers interface {
	torch.Peers
	// Rank returns this process's number, from 0.
	Rank() int
	// Send and Receive pass a message between two processes.
	Send(rank int, message []byte)
	Receive(rank int) []byte
}

func (c *Config) ranks() int {
	if c.Peers == nil {
		return 1
	}
	return c.Peers.Size()
}

func (c *Config) follows() bool { return c.Peers != nil && c.Peers.Rank() > 0 }

// seedFor derives the seed of one of this process's own streams. No two ranks or run seeds share one.
func (c *Config) seedFor(purpose string) int64 {
	if c.follows() {
		purpose = fmt.Sprintf("rank %d/%s", c.Peers.Rank(), purpose)
	}
	return torch.SeedFor(c.Seed, purpose)
}

// gather gives the leader every process's value, in order, and the others nothing.
func gather[T any](p Peers, own T) (all []T, err error) {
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
func scatter[T any](p Peers, all []T) (own T, err error) {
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

// meet checks that all the processes were asked for the same run, and shares out each machine.
func (a *Agent) meet() error {
	type introduction struct {
		Host, Cores string
		Settings    config.Values
	}
	type place struct{ Index, Sharing int } // among those on its machine; and how many have its cores
	c := &a.config
	if !c.Algorithm.Parallel {
		return fmt.Errorf("%s cannot train over several processes; start it alone, or run its seeds side by side with `forage sweep`", c.Algorithm.Name)
	}
	own := introduction{Cores: cores.Mask(), Settings: c.Values()}
	own.Host, _ = os.Hostname() // Without names, all count as one machine.
	own.Settings["the algorithm"], own.Settings["--out"], own.Settings["the data"] = c.Algorithm.Name, c.Out, ""
	for _, file := range a.inputs.Files {
		own.Settings["the data"] = fmt.Sprint(own.Settings["the data"], file.Hash)
	}
	delete(own.Settings, "device")
	all, err := gather(c.Peers, own)
	if err != nil {
		return err
	}
	places, counts := make([]place, len(all)), map[string]int{}
	for rank, other := range all {
		if changes := config.Diff(own.Settings, other.Settings); len(changes) > 0 {
			return fmt.Errorf("the processes train one model, but rank %d differs from rank 0: %v; FORAGE_MPI=off lets each train alone", rank, changes[0])
		}
		places[rank].Index = counts[other.Host]
		counts[other.Host]++
		counts[other.Host+" "+other.Cores]++
	}
	for rank, other := range all {
		places[rank].Sharing = counts[other.Host+" "+other.Cores]
	}
	here, err := scatter(c.Peers, places)
	c.Torch.Peers, c.Torch.GPU, c.Threads = c.Peers, here.Index, cmp.Or(c.Threads, min(8, cores.Share(max(1, here.Sharing))))
	if c.follows() {
		c.Out, c.Progress, c.Loggers, c.Log.WandB, a.inputs.callbacks = "", nil, nil, "off", nil
	}
	return err
}

// rankPrefix starts the names of those tensors of a follower's checkpoint that differ from the leader's.
const rankPrefix = "rank%d."

// shareStart tells the followers what the leader found in the folder, and returns each one's own checkpoint.
func (a *Agent) shareStart(from *folder.Checkpoint) (*folder.Checkpoint, error) {
	type start struct {
		Path    string
		Horizon int64
		Saves   bool
	}
	c, own := &a.config, start{Horizon: a.config.ScheduleSteps, Saves: a.dir != nil}
	if from != nil {
		state, err := loopStateOf(from)
		if own.Path = from.Path; err == nil && max(1, state.Ranks) != c.ranks() {
			err = fmt.Errorf("%s was trained by %d processes, and continues only with as many, not %d; init= starts a new run from it", c.Out, max(1, state.Ranks), c.ranks())
		}
		if err != nil {
			return nil, err
		}
	}
	if c.Peers == nil {
		return from, nil
	}
	own, err := scatter(c.Peers, slices.Repeat([]start{own}, c.ranks()))
	if c.ScheduleSteps, a.leaderSaves = own.Horizon, own.Saves; err != nil || !c.follows() || own.Path == "" {
		return from, err
	}
	if from, err = folder.ReadCheckpoint(own.Path); err != nil {
		return nil, fmt.Errorf("every process must see the run's folder: %w", err)
	}
	for _, t := range from.Tensors {
		var mine bool
		if t.Name, mine = strings.CutPrefix(t.Name, fmt.Sprintf(rankPrefix, c.Peers.Rank())); mine {
			from.Tensors = slices.Concat(slices.DeleteFunc(slices.Clone(from.Tensors), func(other tensorfile.Tensor) bool { return other.Name == t.Name }), []tensorfile.Tensor{t})
		}
	}
	return from, nil
}

// sendState is a follower's part in a checkpoint.
func (a *Agent) sendState() error {
	var file bytes.Buffer
	if err := a.Write(&file); err != nil {
		return err
	}
	a.config.Peers.Send(0, file.Bytes())
	a.saved = a.position()
	return nil
}

// addFollowers is the leader's.
func (a *Agent) addFollowers(now *snapshot) error {
	var more []tensorfile.Tensor
	for rank := 1; rank < a.config.ranks(); rank++ {
		theirs, err := folder.DecodeCheckpoint(bytes.NewReader(a.config.Peers.Receive(rank)), fmt.Sprint("rank ", rank))
		if err != nil {
			return err
		}
		for _, t := range theirs.Tensors {
			switch ours, _ := findTensor(now.tensors, t.Name); {
			case ours.Data != nil && bytes.Equal(ours.Data, t.Data):
			case strings.HasPrefix(t.Name, networksPrefix):
				return fmt.Errorf("rank %d no longer has rank 0's %s; the processes need the same kind of CPU or GPU", rank, t.Name)
			default:
				t.Name = fmt.Sprintf(rankPrefix, rank) + t.Name
				more = append(more, t)
			}
		}
	}
	now.tensors, now.state.Ranks = append(more, now.tensors...), a.config.ranks()
	return nil
}

// accord is what the processes have agreed on, so that all take the same turns in the loop.
type accord struct {
	asked    context.Context // this process's own; the loop's ends only by agreement
	cancel   context.CancelCauseFunc
	overdue  bool
	episodes int64 // all processes', as last counted
}

var errPeerStopped = errors.New("another process was stopped")

// together returns the context for a call of Train.
func (a *Agent) together(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	if a.config.Peers == nil {
		a.accord = accord{asked: ctx}
		return ctx, func(error) {}
	}
	agreed, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	a.accord = accord{asked: ctx, cancel: cancel, episodes: a.episodes}
	return agreed, cancel
}

// agree spreads any process's reason to stop or to save.
func (a *Agent) agree() {
	if a.config.Peers == nil {
		return
	}
	cause, k := context.Cause(a.accord.asked), &a.accord
	votes := []float64{indicator(cause != nil), indicator(a.stoppedBy != ""), indicator(a.late()), float64(a.episodes - k.episodes)}
	if a.config.Peers.Sum64(votes); votes[0] > 0 {
		k.cancel(cmp.Or(cause, errPeerStopped))
	}
	if votes[1] > 0 {
		a.stoppedBy = cmp.Or(a.stoppedBy, "rank 0")
	}
	k.overdue, k.episodes = votes[2] > 0, k.episodes+int64(votes[3])
	a.episodes = k.episodes
}

// poolMeans moves the followers' figures, such as their episodes' returns, to the leader.
func (a *Agent) poolMeans() error {
	if a.config.Peers == nil {
		return nil
	}
	own := a.setup.means
	all, err := gather(a.config.Peers, own)
	for _, theirs := range all[min(1, len(all)):] {
		for name, entry := range theirs {
			entry.Sum, entry.Count = entry.Sum+own[name].Sum, entry.Count+own[name].Count
			own[name] = entry
		}
	}
	if a.config.follows() {
		clear(own)
	}
	return err
}
