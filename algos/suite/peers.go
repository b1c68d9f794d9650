package suite

import (
	"errors"
	"slices"
	"sync"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// pipe is one of two peers that are goroutines.
type pipe struct {
	rank    int
	in, out chan any
}

func (p *pipe) Rank() int                  { return p.rank }
func (*pipe) Size() int                    { return 2 }
func (p *pipe) Sum32(values []float32)     { addOthers(p, values) }
func (p *pipe) Sum64(values []float64)     { addOthers(p, values) }
func (p *pipe) Send(_ int, message []byte) { p.out <- message }

// Receive returns nothing once the other has ended.
func (p *pipe) Receive(int) []byte {
	message, _ := (<-p.in).([]byte)
	return message
}

func addOthers[T float32 | float64](p *pipe, values []T) {
	p.out <- slices.Clone(values)
	others, _ := (<-p.in).([]T)
	for i := range min(len(values), len(others)) {
		values[i] += others[i]
	}
}

// together runs a trial as two peers, and returns the weights of each.
func (c Case) together(steps int64, dir string) (weights [2][]tensorfile.Tensor, err error) {
	var errs [2]error
	var group sync.WaitGroup
	links := [2]chan any{make(chan any, 1), make(chan any, 1)}
	for rank := range 2 {
		p := &pipe{rank, links[rank], links[1-rank]}
		group.Go(func() {
			weights[rank], errs[rank] = c.run(trial{steps: steps, adjust: inFolder(dir, func(config *agent.Config) { config.Peers = p })})
			close(p.out)
			for range p.in { // so that the other never waits for this one
			}
		})
	}
	group.Wait()
	return weights, errors.Join(errs[:]...)
}

func checkPeers(c Case) error {
	if !c.Algorithm.Parallel {
		return c.skip("it does not say that it can train over peers")
	}
	return inTempDir(func(dir string) error {
		unbroken, errUnbroken := c.together(shortRun, "")
		_, errHalf := c.together(shortRun/2, dir)
		resumed, errResumed := c.together(shortRun, dir)
		if err := errors.Join(errUnbroken, errHalf, errResumed); err != nil {
			return err
		}
		return errors.Join(compare(unbroken[0], unbroken[1], 0), compare(unbroken[0], resumed[1], 0))
	})
}
