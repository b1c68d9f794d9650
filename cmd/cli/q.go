package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/agent/rundir"
	"github.com/forage-rl/forage/algos"
	"github.com/forage-rl/forage/policy"
)

func init() { commands = append(commands, qCommand) }

func qCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "q RUN",
		Short: "Ask a run's critic for the values of actions",
		Long: `Reads an object with "observation" and "action" on each line, and at the end prints a Q value for each:
a discounted return in the data's own rewards. With --json they are the array "q".

An observation is as "forage act" takes it; under frame_stack it is an array of all its frames, oldest first.
An action is an array, as "forage act" prints it.`,
		Example: `  echo '{"observation": [0.1, 0.9, -0.3], "action": [1.5]}' | forage q runs/pendulum`,
		Args:    only("a run folder"),
		RunE: func(cmd *cobra.Command, args []string) error {
			values, err := askCritic(args[0], cmd.InOrStdin())
			if err != nil {
				return err
			}
			return printResult(cmd, map[string][]float64{"q": values}, func(w io.Writer) {
				for _, value := range values {
					fmt.Fprintln(w, float32(value))
				}
			})
		},
	}
}

func askCritic(dir string, in io.Reader) ([]float64, error) {
	p, err := loadPolicy(dir)
	if err != nil {
		return nil, err
	}
	run, err := rundir.Read(dir)
	if err != nil {
		return nil, fmt.Errorf("the critic is in a run's folder, and not in a policy file: %w", err)
	}
	algorithm, err := algos.Lookup(run.Algo)
	if err != nil {
		return nil, err
	}
	observations, actions, err := readSteps(p.WithoutHistory(), in)
	if err != nil {
		return nil, err
	}
	return agent.QValues(algorithm, dir, observations, actions)
}

// readSteps returns the rows of all lines, end to end.
func readSteps(p *policy.Policy, in io.Reader) (observations, actions []float32, err error) {
	lines, number := bufio.NewScanner(in), 1
	lines.Buffer(nil, 1<<20+64*p.Observation.Size)
	for ; lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		observation, action, err := parseStep(p, lines.Bytes())
		if err != nil {
			return nil, nil, fmt.Errorf("line %d: %w", number, err)
		}
		observations, actions = append(observations, observation...), append(actions, action...)
	}
	if err := lines.Err(); err != nil {
		return nil, nil, fmt.Errorf("line %d: %w", number, err)
	}
	if observations == nil {
		return nil, nil, errors.New("standard input has no line with an observation and an action")
	}
	return observations, actions, nil
}

func parseStep(p *policy.Policy, line []byte) (observation, action []float32, err error) {
	var step struct {
		Observation json.RawMessage `json:"observation"`
		Action      []*float32      `json:"action"`
	}
	if json.Unmarshal(line, &step) != nil || step.Observation == nil {
		return nil, nil, errors.New(`give an object of finite numbers, such as {"observation": [0.1, 0.9], "action": [1.5]}`)
	}
	if observation, err = p.Observation.ParseJSON(step.Observation); err != nil {
		return nil, nil, err
	}
	var values []float32
	for _, value := range step.Action {
		if value == nil {
			return nil, nil, errors.New("the action has null; every value must be a finite number")
		}
		values = append(values, *value)
	}
	fields := p.Action.Fields()
	if len(values) != fields.Count() {
		return nil, nil, fmt.Errorf("the action has %d values, and the critic takes %d", len(values), fields.Count())
	}
	action = make([]float32, fields.Size())
	if err := fields.Encode(action, values); err != nil {
		return nil, nil, fmt.Errorf("the action: %w", err)
	}
	return observation, action, nil
}
