package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/envs"
)

// treadmill pays 1 for each step. It declares a time limit or none, and ends after so many steps or never.
type treadmill struct {
	envs.Env
	declared, ends, steps int
}

func (m *treadmill) Spec() envs.Spec {
	return envs.Spec{ID: "Treadmill", Observation: envs.Unbounded(1), Action: envs.Discrete(2), MaxSteps: m.declared}
}

func (m *treadmill) Reset(uint64, []float32) error { m.steps = 0; return nil }

func (m *treadmill) Step(_, _ []float32) (envs.Outcome, error) {
	m.steps++
	return envs.Outcome{Reward: 1, Truncated: m.steps == m.ends}, nil
}

func TestAnEvaluationEndsWithoutATimeLimit(t *testing.T) {
	for _, c := range []struct {
		task          treadmill
		maxSteps      int
		steps, wasCut float64
	}{
		{task: treadmill{}, steps: 50_000, wasCut: 2},
		{task: treadmill{}, maxSteps: 7, steps: 7, wasCut: 2},
		{task: treadmill{ends: 7}, maxSteps: 7, steps: 7},
		{task: treadmill{ends: 35_040}, steps: 35_040},
		{task: treadmill{declared: 60_000, ends: 60_000}, steps: 60_000},
	} {
		e, err := agent.Evaluate(t.Context(), nil, &c.task, agent.EvalOptions{Episodes: 2, MaxSteps: c.maxSteps})
		require.NoError(t, err)
		assert.Equal(t, []float64{c.steps, c.steps}, e.Returns)
		assert.InDelta(t, c.wasCut, e.Figures()["cut_episodes"], 0)
		assert.Equal(t, c.wasCut > 0, e.Warning() != "", e.Warning())
	}
}
