package agent

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/forage-rl/forage/agent/internal/checkpoint"
	"github.com/forage-rl/forage/agent/internal/peers"
	"github.com/forage-rl/forage/internal/cores"
	"github.com/forage-rl/forage/torch"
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

// meet checks that all the processes were asked for the same run, and takes this one's share of its machine.
func (a *Agent) meet() error {
	c := &a.config
	if c.Peers == nil {
		return nil
	}
	if !c.Algorithm.Parallel {
		return fmt.Errorf("%s cannot train over several processes; start it alone, or run its seeds side by side with `forage sweep`", c.Algorithm.Name)
	}
	settings, hashes := c.Values(), ""
	for _, file := range a.inputs.Files {
		hashes += file.Hash
	}
	settings["the algorithm"], settings["--out"], settings["the data"] = c.Algorithm.Name, c.Out, hashes
	delete(settings, "device")
	here, err := peers.Meet(c.Peers, settings)
	c.Torch.Peers, c.Torch.GPU, c.Threads = c.Peers, here.Index, cmp.Or(c.Threads, min(8, cores.Share(max(1, here.Sharing))))
	if c.follows() {
		c.Out, c.Progress, c.Loggers, c.Log.WandB, a.configured = "", nil, nil, "off", nil
	}
	return err
}

// shareStart tells the followers what the leader found in the folder, and returns each one's own checkpoint.
func (a *Agent) shareStart(from *checkpoint.Saved) (*checkpoint.Saved, error) {
	type start struct {
		Path    string
		Horizon int64
		Saves   bool
	}
	c, own := &a.config, start{Horizon: a.config.ScheduleSteps, Saves: a.dir != nil}
	if from != nil {
		if ranks := max(1, from.Loop.Ranks); ranks != c.ranks() {
			return nil, fmt.Errorf("%s was trained by %d processes, and continues only with as many, not %d; init= starts a new run from it", c.Out, ranks, c.ranks())
		}
		own.Path = from.Path
	}
	own, err := peers.Broadcast(c.Peers, own)
	if c.ScheduleSteps, a.leaderSaves = own.Horizon, own.Saves; err != nil || !c.follows() || own.Path == "" {
		return from, err
	}
	if from, err = checkpoint.Read(own.Path); err != nil {
		return nil, fmt.Errorf("every process must see the run's folder: %w", err)
	}
	from.BecomeRank(c.Peers.Rank())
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
func (a *Agent) addFollowers(now *checkpoint.Snapshot) error {
	for rank := 1; rank < a.config.ranks(); rank++ {
		theirs, err := checkpoint.Decode(bytes.NewReader(a.config.Peers.Receive(rank)), fmt.Sprint("rank ", rank))
		if err != nil {
			return err
		}
		if err := now.AddRank(rank, theirs); err != nil {
			return err
		}
	}
	return nil
}

// agree spreads any process's reason to stop or to save.
func (a *Agent) agree() {
	if a.config.Peers == nil {
		return
	}
	var stopped bool
	if stopped, a.episodes = a.accord.Agree(a.stoppedBy != "", a.late(), a.episodes); stopped {
		a.stoppedBy = cmp.Or(a.stoppedBy, "rank 0")
	}
}
