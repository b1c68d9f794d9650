// Package suite holds the checks that every algorithm must pass, as ordinary code: the project's
// tests and `forage doctor` run them, and so can a program on an algorithm of its own.
//
//	for _, c := range suite.Cases(myAlgorithm) {
//		for _, check := range suite.Checks() {
//			t.Run(c.String()+"/"+check.Name, func(t *testing.T) {
//				c.Skipped = func(reason string) { t.Skip(reason) }
//				if err := check.Run(c); err != nil {
//					t.Error(err)
//				}
//			})
//		}
//	}
//
// Each check trains small networks for a few updates on a tiny task that the package brings along.
// An offline algorithm that learns from rewards must also solve a task that cloning, or a useless critic, fails.
package suite

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/policy"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/tensorfile"
)

// Case is an algorithm with one kind of action, on one device.
type Case struct {
	Algorithm agent.Algorithm
	Discrete  bool
	Device    torch.Device
	// WithData starts an online algorithm's buffer from a log of the task.
	WithData bool
	// Settings, as on the command line, follow the suite's own.
	Settings []string
	// Learning follows them in the checks that it learns, and may raise "steps".
	Learning []string
	// Skipped, if set, is told why a check does not apply. The check then returns nil.
	Skipped func(reason string)
}

func (c Case) skip(reason string) error {
	if c.Skipped != nil {
		c.Skipped(reason)
	}
	return nil
}

// Cases returns a case on the CPU for each kind of action that the algorithm learns.
func Cases(algorithm agent.Algorithm) (cases []Case) {
	if algorithm.Continuous {
		cases = append(cases, Case{Algorithm: algorithm, Device: torch.CPU})
	}
	if algorithm.Discrete {
		cases = append(cases, Case{Algorithm: algorithm, Discrete: true, Device: torch.CPU})
	}
	return cases
}

// String names the case, such as "bc (discrete)".
func (c Case) String() string {
	if c.Discrete {
		return c.Algorithm.Name + " (discrete)"
	}
	return c.Algorithm.Name
}

// Check is one property.
type Check struct {
	Name string
	Run  func(c Case) error
}

// Checks returns every check. They include [DeviceChecks].
func Checks() []Check {
	return append([]Check{
		{"the same seed gives the same weights", checkSeeds},
		{"evaluating and logging change nothing", checkObserving},
		{"no tensor leaks", checkLeaks},
		{"every step can be captured", checkCapture},
		{"the saved policy acts like the live one", checkPolicy},
		{"a frozen actor stays as init= gave it", checkInit},
		{"the wrong kind of action is refused", checkRefusal},
		{"two processes keep one model", checkPeers},
		{"a longer run continues bit for bit", checkLongResume},
		{"it learns a tiny task", checkLearning},
		{"it beats its log by looking ahead", checkSaving},
	}, DeviceChecks()...)
}

// shortRun is enough steps for each of a learner's to be captured and replayed several times.
// An online algorithm's settings must make it update within a third of them.
const shortRun = 24

// longRun is enough to learn the task, unless [Case].Learning says otherwise.
const longRun = 600

// Config returns a run of the case on the tiny task, with further settings applied last.
func (c Case) Config(steps int64, more ...string) (*agent.Config, error) {
	keys := agent.NewConfig(c.Algorithm).Values()
	pairs := slices.DeleteFunc(slices.Clone(common), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		_, has := keys[key]
		return !has
	})
	own, _ := Small(c.Algorithm.Name)
	settings, err := agent.ParseSettings(slices.Concat([]string{fmt.Sprint("steps=", steps)}, pairs, own, c.Settings, more)...)
	if err != nil {
		return nil, err
	}
	config, err := agent.Configure(c.Algorithm, settings)
	if err != nil {
		return nil, err
	}
	config.Device, config.Threads = string(c.Device), 1
	if !c.Discrete {
		config.Action.Low, config.Action.High = actionLow, actionHigh
	}
	if c.Algorithm.Online {
		config.NewEnv = func() (envs.Env, error) { return &homing{discrete: c.Discrete, goals: c.Algorithm.Goals}, nil }
	}
	if c.Algorithm.Follows != nil {
		if config.InitPolicy, err = (Case{Algorithm: *c.Algorithm.Follows, Discrete: c.Discrete, Device: torch.CPU}).learned(); err != nil {
			return nil, err
		}
	}
	if !c.Algorithm.Online || c.WithData {
		config.Dataset, err = homingLogs[c.Discrete]()
	}
	return config, err
}

var learnedPolicies sync.Map // by the case's name

// learned returns the policy of a run that is long enough to learn the task. It trains only once.
func (c Case) learned() (*policy.Policy, error) {
	train, _ := learnedPolicies.LoadOrStore(c.String(), sync.OnceValues(func() (p *policy.Policy, err error) {
		_, err = c.run(c.learning(func(a *agent.Agent) (err error) {
			p, err = a.Policy()
			return err
		}))
		return p, err
	}))
	return train.(func() (*policy.Policy, error))()
}

// trial is one run of a case. Its fields other than steps may be left out.
type trial struct {
	steps    int64
	settings []string
	adjust   func(config *agent.Config)
	during   []agent.Callback
	after    func(a *agent.Agent) error // is called once it has trained
}

// run trains, and returns the final weights.
func (c Case) run(t trial) (weights []tensorfile.Tensor, err error) {
	config, err := c.Config(t.steps, t.settings...)
	if err != nil {
		return nil, err
	}
	if t.adjust != nil {
		t.adjust(config)
	}
	a, err := agent.New(config)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, a.Close()) }()
	if _, err := a.Train(context.Background(), t.during...); err != nil {
		return nil, err
	}
	if t.after != nil {
		if err := t.after(a); err != nil {
			return nil, err
		}
	}
	return a.Weights()
}

// agree runs the trials in turn, and compares the weights of the first with those of the last.
func (c Case) agree(tolerance float64, trials ...trial) error {
	var results [][]tensorfile.Tensor
	for _, t := range trials {
		weights, err := c.run(t)
		if err != nil {
			return err
		}
		results = append(results, weights)
	}
	return compare(results[0], results[len(results)-1], tolerance)
}

var errDiffer = errors.New("the weights differ")

// compare holds each tensor's mean difference to a tolerance. The largest would not do: Adam turns
// the rounding of a gradient near zero into a whole step.
func compare(want, got []tensorfile.Tensor, tolerance float64) error {
	if len(want) != len(got) {
		return fmt.Errorf("%w: there are %d tensors and %d", errDiffer, len(want), len(got))
	}
	for i, t := range want {
		a, b, total := t.Float64(), got[i].Float64(), 0.0
		if len(a) != len(b) {
			return fmt.Errorf("%w: %s has the shapes %v and %v", errDiffer, t.Name, t.Shape, got[i].Shape)
		}
		for j := range a {
			total += math.Abs(a[j] - b[j])
		}
		if !(total <= tolerance*float64(len(a))) {
			return fmt.Errorf("%w: %s by %.3g on average, where %g is allowed", errDiffer, t.Name, total/float64(len(a)), tolerance)
		}
	}
	return nil
}

func inTempDir(f func(dir string) error) error {
	dir, err := os.MkdirTemp("", "forage-suite-")
	if err != nil {
		return err
	}
	return errors.Join(f(dir), os.RemoveAll(dir))
}
