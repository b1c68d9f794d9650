"""PPO in plain PyTorch, one step at a time: learn from each case's rollouts, and print the weights."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import torch
from torch import nn
from torch.distributions import Categorical, Normal
from torch.nn import functional


class Standardizer:
    """Keeps every sample that it has seen."""

    def __init__(self, on, min_variance, clip=0):
        self.on, self.min_variance, self.clip, self.seen, self.mean, self.std = on, min_variance, clip, [], 0, 1

    def absorb(self, x):
        if self.on:
            self.seen.append(x)
            samples = torch.cat(self.seen)
            self.mean, self.std = samples.mean(0), samples.var(0, correction=0).clamp(min=self.min_variance).sqrt()

    def __call__(self, x):
        x = (x - self.mean) / self.std
        return x.clamp(-self.clip, self.clip) if self.on and self.clip else x


class Net(nn.Sequential):
    def __init__(self, cfg, weights, prefix):
        state = {name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix) and name[len(prefix)].isdigit()}
        layers = []
        for i in range(1 + max(int(name.split(".")[0]) for name in state)):
            if f"{i}.weight_ih_l0" in state:
                layers.append({"gru": nn.GRU, "lstm": nn.LSTM}[cfg.recurrent](cfg.hidden[-1], cfg.recurrent_size))
            elif f"{i}.weight" in state:
                shape = state[f"{i}.weight"].shape
                layers.append(nn.Linear(shape[1], shape[0]) if len(shape) == 2 else nn.LayerNorm(shape))
            else:
                layers.append({"tanh": nn.Tanh, "relu": nn.ReLU}[cfg.activation]())
        super().__init__(*layers)
        self.load_state_dict(state)

    def forward(self, x, memory):
        """One step. The memory is [2, rows, size], of which a GRU uses the first half."""
        for layer in self:
            if isinstance(layer, nn.LSTM):
                x, both = layer(x[None], (memory[:1], memory[1:]))
                x, memory = x[0], torch.cat(both)
            elif isinstance(layer, nn.GRU):
                x = layer(x[None], memory[:1])[0][0]
                memory = torch.stack([x, x])
            else:
                x = layer(x)
        return x, memory


def read_step(cfg, actions, t):
    rows, agents = len(t["Rewards"]), len(t["Rewards"]) // len(t["Outcomes"])

    def table(name):
        return torch.tensor(t[name]).reshape(rows, -1)

    def view(obs, states):
        state = torch.tensor(t[states]).reshape(rows // agents, -1).repeat_interleave(agents, 0)
        return {"observation": table(obs), "state": state, "both": torch.cat([state, table(obs)], 1)}[cfg.critic_input]

    def flag(name):
        return torch.tensor([outcome[name] for outcome in t["Outcomes"]]).repeat_interleave(agents)

    return {
        "obs": table("Obs"),
        "view": view("Obs", "States"),
        "next_view": view("Next", "NextStates"),
        "action": torch.tensor(actions).reshape(rows, -1).float(),
        "mask": table("Masks") if t["Masks"] else torch.zeros(rows, 0),
        "reward": torch.tensor(t["Rewards"]) * getattr(cfg, "reward.scale") + getattr(cfg, "reward.shift"),
        "active": torch.tensor(t["Active"]),
        "goes_on": (~(flag("Terminated") | flag("Truncated"))).float(),
        "has_value": (~(torch.tensor(t["Terminated"]) | flag("Truncated") & (not cfg.bootstrap_time_limits))).float(),
    }


class PPO:
    def __init__(self, cfg, weights):
        self.cfg, self.rate = cfg, cfg.learning_rate
        self.actor, self.critic = Net(cfg, weights, "actor."), Net(cfg, weights, "critic.")
        self.log_std = weights.get("actor.log_std")
        self.groups = [list(self.actor.parameters()), list(self.critic.parameters())]
        if self.log_std is not None and cfg.learn_std:
            self.groups[0].append(self.log_std.requires_grad_())
        self.adam = torch.optim.Adam([{"params": group} for group in self.groups], eps=cfg.adam_epsilon)
        self.obs, self.views = (Standardizer(cfg.normalize_observations, 1e-8, cfg.observation_clip) for _ in range(2))
        self.returns = Standardizer(cfg.normalize_values, 0.01)
        self.memories = None

    def step(self, s, memories):
        """Returns the policy, the log probability, the value, and the memories before any episode's end clears them."""
        output, actor_memory = self.actor(self.obs(s["obs"]), memories[0])
        value, critic_memory = self.critic(self.views(s["view"]), memories[1])
        if self.log_std is None:
            pi = Categorical(logits=output.masked_fill(~s["mask"], -torch.inf))
            log_prob = pi.log_prob(s["action"][:, 0])
        else:
            pi = torch.distributions.Independent(Normal(output, self.log_std.exp()), 1)
            log_prob = pi.log_prob(s["action"])
        return pi, log_prob, value[:, 0], torch.stack([actor_memory, critic_memory])

    @torch.no_grad()
    def prepare(self, steps):
        cfg = self.cfg
        if self.memories is None:
            self.memories = torch.zeros(2, 2, len(steps[0]["obs"]), cfg.recurrent_size)
        for s in steps:
            s["memories"] = self.memories.permute(2, 0, 1, 3)
            _, s["log_prob"], s["value"], after = self.step(s, self.memories)
            s["next_value"] = self.critic(self.views(s["next_view"]), after[1])[0][:, 0]
            self.memories = after * s["goes_on"][:, None]
        advantage = 0
        for s in reversed(steps):
            value, next_value = (s[name] * self.returns.std + self.returns.mean for name in ("value", "next_value"))
            delta = s["reward"] + cfg.discount * s["has_value"] * next_value - value
            s["advantage"] = advantage = delta + cfg.discount * cfg.gae_lambda * s["has_value"] * s["goes_on"] * advantage
            s["return"] = advantage + value
        data = {name: torch.cat([s[name] for s in steps]) for name in steps[0]}
        active = data["active"]
        if cfg.normalize_advantages:
            counted = data["advantage"][active]
            data["advantage"] = (data["advantage"] - counted.mean()) / (counted.std(correction=0) + 1e-8)
        for standardizer, name in (self.obs, "obs"), (self.views, "view"), (self.returns, "return"):
            standardizer.absorb(data[name][active])
        return data

    def misfit(self, value, target):
        if self.cfg.huber_delta:
            return functional.huber_loss(value, target, reduction="none", delta=self.cfg.huber_delta)
        return (value - target) ** 2

    def minibatch(self, data, firsts, rows):
        cfg, losses, kls = self.cfg, [], []
        memories = data["memories"][firsts].permute(1, 2, 0, 3)
        for t in range(1 if cfg.recurrent == "none" else cfg.sequence_length):
            s = {name: column[firsts + t * rows] for name, column in data.items()}
            pi, log_prob, value, memories = self.step(s, memories)
            memories = memories * s["goes_on"][:, None]
            ratio, target = (log_prob - s["log_prob"]).exp(), self.returns(s["return"])
            kls.append((ratio - 1 - ratio.log())[s["active"]])
            ratio = ratio.clamp(max=cfg.max_ratio or torch.inf)
            loss = -torch.min(ratio * s["advantage"], ratio.clamp(1 - cfg.clip_range, 1 + cfg.clip_range) * s["advantage"])
            misfit = self.misfit(value, target)
            if cfg.value_clip:
                misfit = torch.max(misfit, self.misfit(s["value"] + (value - s["value"]).clamp(-cfg.value_clip, cfg.value_clip), target))
            loss = loss + cfg.value_weight * misfit - cfg.entropy_weight * pi.entropy()
            if self.log_std is not None:
                loss = loss + cfg.bounds_weight * ((pi.mean.abs() - 1).clamp(min=0) ** 2).sum(1)
            losses.append(loss[s["active"]])
        self.adam.zero_grad()
        torch.cat(losses).mean().backward()
        for group in [self.groups[0] + self.groups[1]] if cfg.joint_clip else self.groups:
            nn.utils.clip_grad_norm_(group, cfg.max_gradient_norm or torch.inf)
        self.adam.param_groups[0]["lr"] = self.rate
        self.adam.param_groups[1]["lr"] = self.rate * (cfg.critic_learning_rate or cfg.learning_rate) / cfg.learning_rate
        self.adam.step()
        return self.adapt("minibatch", torch.cat(kls).mean().item())

    def adapt(self, after, kl):
        if self.cfg.rate_schedule == "adaptive" and self.cfg.adapt_after == after:
            if kl > 2 * self.cfg.kl_target:
                self.rate = max(self.rate / 1.5, 1e-6)
            if kl < self.cfg.kl_target / 2:
                self.rate = min(self.rate * 1.5, 1e-2)
        return kl

    def update(self, rollout):
        steps = [read_step(self.cfg, *step) for step in rollout["Steps"]]
        data = self.prepare(steps)
        for minibatches in rollout["Firsts"]:
            kls = [self.minibatch(data, torch.tensor(firsts), len(steps[0]["obs"])) for firsts in minibatches]
            if self.adapt("epoch", sum(kls) / len(kls)) > (self.cfg.max_kl or torch.inf):
                break


torch.set_num_threads(1)
results = []
for case in json.loads(Path(sys.argv[1]).read_text()):
    start = {name: torch.tensor(a["Values"]).float().reshape(a["Shape"] or []) for name, a in case["Weights"].items()}
    ppo = PPO(SimpleNamespace(**case["Settings"]), start)
    for rollout in case["Rollouts"]:
        ppo.update(rollout)
    end = {**ppo.actor.state_dict(prefix="actor."), **ppo.critic.state_dict(prefix="critic."), "actor.log_std": ppo.log_std}
    results.append({"rate": [ppo.rate]} | {name: w.flatten().tolist() for name, w in end.items() if w is not None})
print(json.dumps(results))
