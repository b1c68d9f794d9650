package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/space"
)

func init() { commands = append(commands, actCommand) }

func actCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "act POLICY",
		Short: "Answer observations on standard input with actions",
		Long: `Reads an observation on each line, and at once prints the deterministic action as a JSON array.

An observation is a JSON array or, if the policy knows the names of its columns or parts, an
object. Its member "action_mask" forbids choices; an array then stands under "observation".
The line "reset" starts a new episode, for a policy that keeps a history, a skill or a recurrent state.
With --json each action is an object: under the names of its columns or parts if the policy has
them, and otherwise under "action".`,
		Example: `  echo '[0.1, 0.9, -0.3]' | forage act runs/pendulum
  echo '{"level": 0.4, "inflow": 12.5}' | forage act runs/tank`,
		Args: only(aPolicy),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := loadPolicy(args[0])
			if err != nil {
				return err
			}
			named, _ := cmd.Flags().GetBool("json")
			return actOnLines(p, cmd.InOrStdin(), cmd.OutOrStdout(), named)
		},
	}
}

func actOnLines(p *policy.Policy, in io.Reader, out io.Writer, named bool) error {
	actor, err := p.NewActor()
	if err != nil {
		return err
	}
	fields := p.Action.Fields()
	lines, encoder, number := bufio.NewScanner(in), json.NewEncoder(out), 1
	encoder.SetEscapeHTML(false)
	longest := 1<<20 + 64*p.Observation.Size
	lines.Buffer(nil, longest)
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		if string(bytes.Trim(line, `"`)) == "reset" {
			actor.Reset()
			continue
		}
		var action []float32
		observation, mask, err := p.Observation.ParseMasked(line)
		if err == nil {
			action, err = actor.SampleMasked(observation, mask, nil)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		var reply any = action
		if named {
			reply = namedAction(action, fields)
		}
		if err := encoder.Encode(reply); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: longer than %d bytes; give one observation on each line", number, longest)
	}
	return lines.Err()
}

func namedAction(action []float32, fields space.Fields) map[string]any {
	if fields.Names() == nil {
		return map[string]any{"action": action}
	}
	named := map[string]any{}
	if len(fields) < len(action) {
		named["action"] = action // the whole, since a part may be a vector
	}
	for _, f := range fields {
		if named[f.Name] = action[:f.Count()]; f.Count() == 1 {
			named[f.Name] = action[0]
		}
		action = action[f.Count():]
	}
	return named
}
