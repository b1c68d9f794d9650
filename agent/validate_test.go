package agent_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/bc"
	"github.com/forage-rl/forage/data/replay"
	"github.com/forage-rl/forage/torch"
)

// boastful adds to a learner a critic that gives one value to everything, under a discount of 0.9.
type boastful struct {
	bc.Config
	q float64
}

type boastfulLearner struct {
	agent.Learner
	q float64
}

func (c *boastful) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	learner, err := c.Config.NewLearner(s, run)
	return boastfulLearner{learner, c.q}, err
}

func (l boastfulLearner) Values(b replay.Batch, _ *torch.Generator) (q, target torch.Tensor) {
	q = b.Action.Sum(-1).OnesLike().Times(l.q)
	return q, q
}

func (boastfulLearner) Discount() float64 { return 0.9 }

// Rewards are 2 and -3. So no return is above 20, and ten times what the larger adds up to is 300.
func TestAnImpossibleValueWarnsOrFails(t *testing.T) {
	text := "obs_0,obs_1,obs_2,action,reward,terminal\n"
	for i := range 40 {
		text += fmt.Sprintf("%d,%d,%d,%d,%d,1\n", i%3, i%5, i%7, i%11%5-2, 2-5*(i%2))
	}
	path := filepath.Join(t.TempDir(), "log.csv")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))

	for _, c := range []struct {
		q        float64
		settings string
		warnings int
		fails    bool
	}{
		{20, "", 0, false},
		{299, "", 1, false},
		{301, "", 0, true},
		{301, "validation.max_q=0", 1, false},
		{301, "env=Pendulum-v1 eval.episodes=1", 1, false},
	} {
		config := configure(t, "bc steps=4 eval.every=2 hidden=[4] reward.normalize=false data.choices=0 data="+path+" "+c.settings)
		var said bytes.Buffer
		config.Learner, config.Progress = &boastful{*config.Learner.(*bc.Config), c.q}, &said
		_, err := open(t, config).Train(t.Context())
		if c.fails {
			require.ErrorContains(t, err, "at step 2 the mean Q is 301, but these rewards allow no return above 20: the critic has diverged")
		} else {
			require.NoError(t, err)
		}
		assert.Equal(t, c.warnings, strings.Count(said.String(), "the critic overestimates"), c)
	}
}
