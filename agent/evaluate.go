package agent

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/forage-rl/forage/agent/internal/play"
	"github.com/forage-rl/forage/envs"
	"github.com/forage-rl/forage/internal/video"
	"github.com/forage-rl/forage/policy"
)

// EvalOptions say which episodes to play.
type EvalOptions struct {
	Episodes int
	// MaxSteps cuts an episode short. 0 leaves that to the task's time limit, or without one to 50,000 steps.
	MaxSteps int
	// Seed decides the episodes. Two policies with the same seed meet the same starts.
	Seed uint64
	// Sample draws actions with the policy's own randomness.
	Sample bool
	// Noise is as in [RecordOptions]. A little frees deterministic agents that block each other.
	Noise float64
	// ByOrder is as in [RecordOptions].
	ByOrder bool
	// Discount, unless 0, adds the mean discounted return to the result.
	Discount float64
	// Video, if set, is an .mp4 or .gif file to film the episodes to. It replaces one that is there.
	Video string
	// VideoEpisodes limits the film to the first few; 0 films all.
	VideoEpisodes int

	planner policy.Planner
}

// Evaluation describes some episodes. Returns are sums of the environment's raw rewards, and
// with several agents the team's.
type Evaluation struct {
	Episodes   int       `json:"episodes"`
	ReturnMean float64   `json:"return_mean"`
	ReturnStd  float64   `json:"return_std"` // over N, as NumPy's
	LengthMean float64   `json:"length_mean"`
	Returns    []float64 `json:"returns"`
	// DiscountedReturn is the mean under [EvalOptions].Discount, if that is set.
	DiscountedReturn *float64 `json:"discounted_return,omitempty"`
	// NormalizedScore puts the mean return on the task's scale of 0 to 100, if it has one.
	NormalizedScore *float64 `json:"normalized_score,omitempty"`
	// Unstable counts the episodes that ended because the simulation blew up.
	Unstable int `json:"unstable_episodes,omitempty"`
	// Cut counts the episodes that had not ended after CutAt steps, and were scored as they stood.
	Cut   int `json:"cut_episodes,omitempty"`
	CutAt int `json:"cut_at,omitempty"`
	// SuccessRate is the share of the episodes that ended in success, if the task judges that.
	SuccessRate *float64 `json:"success_rate,omitempty"`
	// Info holds the mean over the episodes of each value that the environment reports.
	Info map[string]float64 `json:"info,omitempty"`
	// Planned says that a run's planner chose, and not its policy alone.
	Planned bool `json:"planned,omitempty"`
	// Video is the file that was filmed. Without ffmpeg it is a GIF, whatever was asked for.
	Video string `json:"video,omitempty"`
}

// Figures returns the summary figures under their JSON names.
func (e Evaluation) Figures() map[string]float64 {
	figures := map[string]float64{"return_mean": e.ReturnMean, "return_std": e.ReturnStd, "length_mean": e.LengthMean}
	if e.NormalizedScore != nil {
		figures["normalized_score"] = *e.NormalizedScore
	}
	if e.SuccessRate != nil {
		figures["success_rate"] = *e.SuccessRate
	}
	if e.Cut > 0 {
		figures["cut_episodes"] = float64(e.Cut)
	}
	for name, value := range e.Info {
		figures["info/"+name] = value
	}
	return figures
}

// Warning returns what casts doubt on the figures, or "".
func (e Evaluation) Warning() string {
	var doubts []string
	if e.Unstable > 0 {
		doubts = append(doubts, fmt.Sprintf("the simulation blew up in %d of %d episodes, which ended there", e.Unstable, e.Episodes))
	}
	if e.Cut > 0 {
		doubts = append(doubts, fmt.Sprintf("%d of %d episodes had not ended after %d steps, and were cut there; "+
			"eval.max_steps in training, or eval's --max-steps, sets this time limit", e.Cut, e.Episodes, e.CutAt))
	}
	return strings.Join(doubts, "; ")
}

// Evaluate plays episodes with a policy: a team's, or one that every agent follows. It needs no libtorch.
func Evaluate(ctx context.Context, p *policy.Policy, env envs.Env, options EvalOptions) (Evaluation, error) {
	if options.Episodes < 1 {
		return Evaluation{}, fmt.Errorf("cannot evaluate on %d episodes", options.Episodes)
	}
	if !(options.Discount >= 0 && options.Discount <= 1) {
		return Evaluation{}, fmt.Errorf("the discount is %g, and must be from 0 to 1", options.Discount)
	}
	player, err := play.New(env, play.Options{
		Policy: p, Planner: options.planner, Sample: options.Sample, Noise: options.Noise, ByOrder: options.ByOrder, Discount: options.Discount,
	}, rand.New(rand.NewPCG(options.Seed, 0)))
	if err != nil {
		return Evaluation{}, err
	}
	e := Evaluation{Episodes: options.Episodes, Planned: options.planner != nil}
	if options.Video != "" {
		if e.Video, _, err = video.Target(options.Video); err != nil {
			return e, err
		}
	}
	episodes, err := player.Test(ctx, play.Test{
		Episodes: options.Episodes, MaxSteps: options.MaxSteps, Seed: options.Seed, Video: e.Video, VideoEpisodes: options.VideoEpisodes,
	})
	if err != nil {
		return e, err
	}
	e.summarize(episodes, env.Spec())
	if options.Discount > 0 {
		e.DiscountedReturn = new(float64)
		for _, episode := range episodes {
			*e.DiscountedReturn += episode.Discounted / float64(e.Episodes)
		}
	}
	return e, nil
}

func (e *Evaluation) summarize(episodes []play.Episode, spec envs.Spec) {
	n, sum, squares := float64(e.Episodes), 0.0, 0.0
	steps, successes, judged := 0, 0.0, false
	e.Info = map[string]float64{}
	for _, episode := range episodes {
		e.Returns = append(e.Returns, episode.Total)
		sum, steps, judged = sum+episode.Total, steps+episode.Steps, judged || episode.Judged
		if episode.Last.Success {
			successes++
		}
		if episode.Last.Unstable {
			e.Unstable++
		}
		if !episode.Last.Ended() {
			e.Cut, e.CutAt = e.Cut+1, episode.Steps
		}
		for i, key := range spec.Info {
			e.Info[key.Name] += episode.Info[i] / n
		}
	}
	if judged {
		e.SuccessRate = new(successes / n)
	}
	for _, r := range e.Returns {
		squares += (r - sum/n) * (r - sum/n)
	}
	e.ReturnMean, e.ReturnStd, e.LengthMean = sum/n, math.Sqrt(squares/n), float64(steps)/n
	if score, defined := spec.Reference.Normalize(e.ReturnMean); defined {
		e.NormalizedScore = &score
	}
}
