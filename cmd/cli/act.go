package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/space"
)

func init() { commands = append(commands, actCommand) }

func actCommand() *cobra.Command {
	var guarding guardFlags
	var novelty, sample bool
	var seed uint64
	cmd := &cobra.Command{
		Use:   "act POLICY",
		Short: "Answer observations on standard input with actions",
		Long: `Reads an observation on each line, and at once prints the deterministic action as a JSON array.

An observation is a JSON array or, if the policy knows the names of its columns or fields, an
object. Its member "action_mask" forbids choices; an array then stands under "observation".
An image is a nested array with values from 0 to 255, in the shape that the policy's data had.
The line "reset" starts a new episode, for a policy that keeps a history, a skill, a chunk of actions
or a recurrent state. One from dt needs the member "reward", with what its last action earned, on
each line but an episode's first. "reset [346]" also gives the action that is in force, from which
--max-change and --fallback last then start.
With --json each action is an object: under the names of its columns or fields if the policy has
them, and otherwise under "action".

A policy that was trained offline knows how unlike its log an observation is. With --novelty each
line is an object with "action", "novelty" and "familiar". With --fallback, an observation that is
unfamiliar or has a value missing gets the fallback, and the command goes on. An object then has
"fell_back" too.`,
		Example: `  echo '[0.1, 0.9, -0.3]' | forage act runs/pendulum
  echo '{"level": 0.4, "inflow": 12.5}' | forage act runs/tank
  echo '{"level": -999, "inflow": 12.5}' | forage act runs/tank --novelty --fallback last`,
		Args: only(aPolicy),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := guarding.options()
			if err != nil {
				return err
			}
			p, err := loadAimed(cmd, args[0])
			if err != nil {
				return err
			}
			guard, err := p.NewGuard(options)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			if novelty && p.Summary == nil {
				return fmt.Errorf("--novelty: %s: %w", args[0], policy.ErrNoSummary)
			}
			warnIfBlind(cmd, p, options)
			a := answerer{policy: p, guard: guard, fallsBack: options.Fallback != policy.NoFallback, novelty: novelty, warn: warner(cmd)}
			_, a.hears = p.TargetReturn()
			a.named, _ = cmd.Flags().GetBool("json")
			if sample {
				a.rng = rand.New(rand.NewPCG(seed, 0))
			}
			return a.answerLines(cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&novelty, "novelty", false, "also say how unlike the log each observation is")
	cmd.Flags().BoolVar(&sample, "sample", false, "draw actions with the policy's own randomness")
	cmd.Flags().Uint64Var(&seed, "seed", 0, "the seed of --sample, `N`")
	addTargetFlag(cmd)
	guarding.add(cmd, "clone, last, or fixed values such as 0,1.5")
	return cmd
}

// answerer is `forage act` at work.
type answerer struct {
	policy                    *policy.Policy
	guard                     *policy.Guard
	rng                       *rand.Rand // nil for deterministic actions
	fallsBack, novelty, named bool

	hears, underWay bool // the policy needs rewards, and its episode has had an action

	warn                func(message string)
	unfamiliar, damaged int // observations so far
}

func (a *answerer) answerLines(in io.Reader, out io.Writer) error {
	lines, encoder, number := bufio.NewScanner(in), json.NewEncoder(out), 1
	encoder.SetEscapeHTML(false)
	longest := 1<<20 + 64*a.policy.Observation.Size
	lines.Buffer(nil, longest)
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		if inForce, isReset := bytes.CutPrefix(bytes.Trim(line, `"`), []byte("reset")); isReset {
			if err := a.reset(inForce); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
			continue
		}
		decision, err := a.decide(number, line)
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if err := encoder.Encode(a.reply(decision)); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: longer than %d bytes; give one observation on each line", number, longest)
	}
	return lines.Err()
}

// reset starts an episode, from the action in force if the line gave one.
func (a *answerer) reset(inForce []byte) error {
	a.underWay = false
	if len(inForce) == 0 {
		a.guard.Reset()
		return nil
	}
	action, err := policy.ParseNumbers(string(inForce))
	if err != nil {
		return fmt.Errorf("only the action in force may follow reset, as in reset [0, 1.5], and not %q", bytes.TrimSpace(inForce))
	}
	return a.guard.TakeOver(action)
}

func (a *answerer) decide(number int, line []byte) (policy.Decision, error) {
	observation, mask, damage := a.policy.Observation.ParseDamaged(line)
	if damage != nil && (!a.fallsBack || observation == nil) {
		return policy.Decision{}, damage
	}
	if err := a.hear(line); err != nil && !a.fallsBack {
		return policy.Decision{}, err
	} else if err != nil && damage == nil {
		damage, observation[0] = err, float32(math.NaN())
	}
	d, err := a.guard.SampleMasked(observation, mask, a.rng)
	a.underWay = true
	switch {
	case err != nil:
	case damage != nil:
		a.notice(&a.damaged, number, damage.Error())
	case !d.Familiar:
		a.notice(&a.unfamiliar, number, whyUnfamiliar(a.policy.Observation, observation, d))
	case d.FellBack:
		a.notice(&a.damaged, number, "the observation is too large for the network")
	}
	return d, err
}

// hear gives the policy the line's reward, if it needs one.
func (a *answerer) hear(line []byte) error {
	if !a.hears || !a.underWay {
		return nil
	}
	var members map[string]json.RawMessage
	var reward *float64
	if json.Unmarshal(line, &members) != nil || json.Unmarshal(members["reward"], &reward) != nil || reward == nil {
		return errors.New(`the policy aims for a return, and needs what its last action earned, as in {"observation": [...], "reward": -1.5}`)
	}
	return a.guard.Hear(*reward)
}

// notice counts a doubtful observation, and tells of the 1st, the 10th, the 100th and so on.
func (a *answerer) notice(count *int, number int, problem string) {
	if *count++; strings.TrimRight(strconv.Itoa(*count), "0") != "1" {
		return
	}
	outcome := "The policy's action may be unsafe; --fallback chooses another"
	if a.fallsBack {
		outcome = "It gets the fallback"
	}
	a.warn(fmt.Sprintf("line %d: %s. %s (%d so far; the next warning is at %d)", number, problem, outcome, *count, 10**count))
}

func whyUnfamiliar(observations policy.ObservationSpace, observation []float32, d policy.Decision) string {
	cause := "its values do not occur together there"
	if d.Outlier >= 0 {
		cause = fmt.Sprintf("value %d is %v", d.Outlier, observation[d.Outlier])
		at := 0
		for _, f := range observations.Fields() {
			switch own := d.Outlier - at; {
			case own < 0 || own >= f.Size:
			case f.IsImage():
				cause = fmt.Sprintf("%q is darker or brighter in some place than any image there", cmp.Or(f.Name, "observation"))
			case f.Name != "":
				cause = fmt.Sprintf("%q is out of its range", f.Name)
			}
			at += f.Size
		}
	}
	return fmt.Sprintf("the observation is unlike the log, as %s (novelty %.3g)", cause, d.Novelty)
}

func (a *answerer) reply(d policy.Decision) any {
	if !a.novelty && !a.named {
		return d.Action
	}
	reply := map[string]any{}
	if a.named {
		reply = namedAction(d.Action, a.policy.Action.Fields())
	}
	if a.fallsBack {
		reply["fell_back"] = d.FellBack
	}
	if a.novelty {
		reply["action"], reply["novelty"], reply["familiar"] = d.Action, d.Novelty, d.Familiar
		if math.IsInf(float64(d.Novelty), 0) {
			reply["novelty"] = nil
		}
	}
	return reply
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
