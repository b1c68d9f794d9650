package skimo

import (
	"cmp"
	"math"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/internal/hierarchy"
	"github.com/forage-rl/forage/algos/internal/latent"
	"github.com/forage-rl/forage/algos/network"
	"github.com/forage-rl/forage/torch"
	"github.com/forage-rl/forage/torch/nn"
	"github.com/forage-rl/forage/torch/optim"
)

type learner struct {
	*hierarchy.Collector
	cfg   Config
	run   *agent.Setup
	scope *torch.Scope

	model
	encoderTarget *network.Network
	criticTarget  *scorer
	frozen        *latent.Policy // E₀ and p₀; nil without skills
	logWeight     nn.Parameter   // log α

	modelOptimizer, actorOptimizer *latent.Optimizer
	weightOptimizer                *optim.Adam
	decay                          torch.Tensor // ρ^i, [N,1]
	ceiling                        torch.Tensor // of the next values
	learn                          *torch.Step
	player
}

// NewLearner implements [agent.LearnerConfig].
func (c *Config) NewLearner(s *torch.Scope, run *agent.Setup) (agent.Learner, error) {
	l := &learner{cfg: *c, run: run, scope: s, logWeight: nn.NewParameter(s, math.Log(c.Prior.Weight))}
	p, err := l.makePolicy(s)
	if err != nil {
		return nil, err
	}
	l.model = newModel(s, run.Weights, p)
	update := l.update
	byModel, byActor := nn.Group{"encoder": p.Encoder}, nn.Group{"prior": p.Prior}
	if c.SAC {
		update, l.cfg.Window = l.updateSAC, 1
		byModel, byActor["encoder"] = nil, p.Encoder
		l.critic = newScorer(s, run.Weights, p, 2, run.ObsSize)
	}
	l.encoderTarget, l.criticTarget = p.Encoder.Clone(s), l.critic.clone(s)
	l.prizes, l.ceiling = noPrizes(), s.Full(math.Inf(1))
	l.decay = latent.Decays(s, l.cfg.Window, c.Decay)
	l.modelOptimizer = latent.NewOptimizer(s, run, c.LearningRate, c.MaxGradientNorm, byModel, l.parts())
	l.actorOptimizer = latent.NewOptimizer(s, run, *cmp.Or(c.ActorLearningRate, &c.LearningRate), c.MaxGradientNorm, byActor, nil)
	l.weightOptimizer = optim.NewAdam(s, optim.AdamConfig{Rate: priorWeightRate}, l.logWeight)
	l.learn = run.Step("skimo", update)
	return l, l.startPlaying(s)
}

func (l *learner) Actor() agent.Actor { return l.Policy }

func (l *learner) State() agent.State {
	networks := l.parts()
	networks["actor"], networks["encoder_target"], networks["critic_target"] = l.Parts(), l.encoderTarget, l.criticTarget.parts()
	return agent.State{
		Networks: networks, Host: l.hostState(),
		Rest:  nn.Group{"model_optimizer": l.modelOptimizer, "actor_optimizer": l.actorOptimizer, "prior_weight": l.logWeight, "weight_optimizer": l.weightOptimizer},
		Hooks: []agent.Hooks{{Prepare: func(int64) (bool, error) { return false, l.checkWindows() }, Figures: l.drawVisits}},
	}
}
