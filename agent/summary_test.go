package agent_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/data"
	"github.com/forage-rl/forage/policy"
)

func TestEachNetworkOfATeamKnowsItsOwnLog(t *testing.T) {
	columns := data.Columns{ObservationSize: 2, ActionSize: 2, Agents: 2}
	for row := range 200 {
		x := float32(row*7%100) / 100
		columns.Observations, columns.Actions = append(columns.Observations, x, 100+x), append(columns.Actions, x, -x)
	}
	log, err := data.New(columns)
	require.NoError(t, err)
	for shared, want := range map[bool][][]bool{true: {{true, true, false}}, false: {{true, false, false}, {false, true, false}}} {
		c := configure(t, fmt.Sprint("bc hidden=[4] team.shared=", shared))
		c.Dataset = log
		a, err := agent.New(c)
		require.NoError(t, err)
		p, err := a.Policy()
		require.NoError(t, err)
		require.NoError(t, a.Close())

		familiar := make([][]bool, p.Seats())
		for seat := range familiar {
			guard, err := p.Seat(seat).NewGuard(policy.GuardOptions{})
			require.NoError(t, err)
			for _, observation := range []float32{0.5, 100.5, 50} {
				d, err := guard.Act([]float32{observation})
				require.NoError(t, err)
				familiar[seat] = append(familiar[seat], d.Familiar)
			}
		}
		assert.Equal(t, want, familiar)
	}
}
