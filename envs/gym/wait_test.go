package gym

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/envs"
)

// outwait returns how long a request is waited for, up to the time at which it is answered.
func outwait(w *patience, request byte, answer time.Duration) (time.Duration, error) {
	for w.begin(request); w.waited < answer; {
		if err := w.wait(); err != nil {
			return w.waited, err
		}
	}
	w.answered()
	return w.waited, nil
}

func TestPatienceGoesByTheSimulatorsPace(t *testing.T) {
	const never = 24 * time.Hour
	for want, c := range map[time.Duration]struct {
		stuckAfter time.Duration
		steps      []time.Duration
	}{
		time.Hour:         {},
		10 * time.Minute:  {steps: []time.Duration{0, time.Second}},
		900 * time.Minute: {steps: []time.Duration{20 * time.Minute, 90 * time.Minute, time.Minute}},
		3 * time.Hour:     {stuckAfter: 3 * time.Hour, steps: []time.Duration{0, 2 * time.Hour}},
	} {
		w := &patience{stuckAfter: c.stuckAfter}
		_, err := outwait(w, askMake, 50*time.Minute)
		require.NoError(t, err)
		for _, step := range c.steps {
			_, err := outwait(w, askStep, step)
			require.NoError(t, err)
		}
		waited, err := outwait(w, askStep, never)
		require.ErrorIs(t, err, envs.ErrGivenUp)
		assert.Equal(t, want, waited)
		assert.True(t, w.warned)
	}
}

func TestAnInterruptionSparesAnAnswerThatIsNotLate(t *testing.T) {
	e := &env{group: &group{process: &process{}}}
	w := &e.group.patience
	ctx, cancel := context.WithCancel(t.Context())
	release := envs.Watch(ctx, e)
	cancel()
	w.begin(askStep)
	require.NoError(t, w.wait())
	w.sent = w.sent.Add(-stopGrace)
	require.ErrorIs(t, w.wait(), context.Canceled)
	release()
	require.NoError(t, w.wait())
}

// SetStuckAfter lets a test be impatient with steps alone, however long Python takes to start.
func SetStuckAfter(e envs.Env, limit time.Duration) { e.(*env).group.patience.stuckAfter = limit }
