"""Take the updates of SkiMo's phases from the weights and windows in a file, and write the new weights beside it."""

import json
import sys
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch.distributions import Normal, kl_divergence
from torch.nn import functional

path = Path(sys.argv[1])
with safe_open(path, "pt") as file:
    t, cfg = {name: file.get_tensor(name).clone() for name in file.keys()}, json.loads(file.metadata()["settings"])  # noqa: SIM118
N, RHO = cfg["window"], cfg["decay"]


def net(name, *inputs):
    x, layer = torch.cat(inputs, -1), 0
    while f"{name}.{layer}.weight" in t:
        x = functional.elu(x) if layer else x
        x, layer = x @ t[f"{name}.{layer}.weight"].mT + t[f"{name}.{layer}.bias"].unsqueeze(-2), layer + 2
    return x


def scorer(name, h, z):
    x = net(f"{name}.first", h, z)
    return net(f"{name}.rest", (functional.layer_norm(x, x.shape[-1:]) * t[f"{name}.gain"] + t[f"{name}.offset"]).tanh())[..., 0]


def gaussian(out):
    mean, log_std = out.chunk(2, -1)
    return Normal(mean.clamp(-5, 5), log_std.clamp(-10, 2).exp())


def draw(d):
    return (d.mean + d.stddev * torch.randn(d.mean.shape)).tanh()


def descent(*names, rate=cfg["learning_rate"], eps=1e-7, limit=cfg["max_gradient_norm"]):
    own = [x.requires_grad_() for name, x in t.items() if name.startswith(names)]
    adam = torch.optim.Adam(own, rate, eps=eps)

    def step(loss):
        adam.zero_grad()
        loss.backward(inputs=own)
        torch.nn.utils.clip_grad_norm_(own, limit)
        adam.step()

    return step


def pretrain(obs, actions, ends):
    """obs and actions are [H, N B, ·], and ends [N + 1, B, ·]."""
    shared = (lambda x: x) if cfg["joint"] else torch.detach
    e = net("actor.low_encoder", obs)
    if cfg["encoder"] == "lstm":
        weights = {name.split(".")[1]: x for name, x in t.items() if name.startswith("skill_reader.")}
        lstm = torch.nn.LSTM(weights["weight_ih_l0"].shape[1], weights["weight_hh_l0"].shape[1], device="meta")
        q = gaussian(net("skill_encoder", torch.func.functional_call(lstm, weights, torch.cat([actions, e], -1))[0][-1]))
    else:
        q = gaussian(net("skill_encoder", *actions, e[0]))
    z = draw(q)
    cloning = functional.mse_loss(net("actor.low", e, z.expand(len(e), -1, -1)).tanh(), actions)
    h = net("actor.encoder", ends)
    prior = kl_divergence(Normal(q.mean.detach(), q.stddev.detach()), gaussian(net("actor.prior", shared(h[:-1]).flatten(0, 1))))
    mean, spread = net("decoder", h).chunk(2, -1)
    reconstruction = -Normal(mean, 0.7 * (spread.tanh() + 1) + 0.1).log_prob(ends).sum(-1).mean()
    imagined, consistency = h[0], 0
    for i, skill in enumerate(shared(z).chunk(N)):
        imagined = net("dynamics", imagined, skill)
        consistency += RHO**i * functional.mse_loss(imagined, net("encoder_target", ends[i + 1]))
    kl = kl_divergence(q, Normal(0, 1)).sum(-1).clamp(max=100).mean()
    everything(2 * cloning + cfg["regularization"] * kl + prior.sum(-1).mean() + (reconstruction + 2 * consistency) / N)


def pi(h):
    return gaussian(net("actor.prior", h))


def divergence(policy, obs):
    prior = gaussian(net("frozen.prior", net("frozen.encoder", obs))) if cfg["init"] else Normal(0, 1)
    return kl_divergence(policy, prior).sum(-1).clamp(max=100)


def improve(q, kl):
    alpha = t["prior_weight"].exp()
    actor(sum(RHO**i * (alpha.detach() * kl[i] - q[i]).mean() for i in range(len(q))) / len(q))
    weight(alpha * (cfg["prior.target"] - kl.detach().mean()))


def tdmpc(obs, skills, reward, terminated):
    reward, terminated, h = reward.view(N, -1), terminated.view(N, -1), net("actor.encoder", obs)
    following, imagined, total = draw(pi(h[1:])), [h[0]], 0
    for i, z in enumerate(skills):
        q = scorer("critic_target", h[i + 1], following[i]).amin(0).minimum(t["ceiling"])
        y = (reward[i] + cfg["discount"] * (1 - terminated[i]) * q).detach()
        for share, state in (RHO**i, imagined[i]), (1, h[i]):
            total += 0.25 * share * (scorer("reward", state, z) - reward[i]).square().mean()
            total += 0.1 * share * (scorer("critic", state, z) - y).square().sum(0).mean()
        imagined.append(net("dynamics", imagined[i], z))
        total += 2 * RHO**i * functional.mse_loss(imagined[-1], net("encoder_target", obs[i + 1]))
    model(total / N)
    at = torch.cat(imagined[:-1] if cfg["actor_states"] == "imagined" else [h[0]] * N).detach()
    improve(scorer("critic", at, draw(pi(at))).amin(0).view(N, -1), divergence(pi(h[:-1].detach()), obs[:-1]))


def sac(obs, skills, reward, terminated):
    def choose(at, critic):
        policy = pi(net("actor.encoder", at))
        return scorer(critic, at, draw(policy)).amin(0)[None], divergence(policy, at)[None]

    q, kl = choose(obs[1], "critic_target")
    y = (reward + cfg["discount"] * (1 - terminated) * (q.minimum(t["ceiling"]) - t["prior_weight"].exp() * kl)).detach()
    model((scorer("critic", obs[0], skills[0]) - y).square().sum(0).mean())
    improve(*choose(obs[0], "critic"))


if "joint" in cfg:
    update, columns, everything = pretrain, ("obs", "actions", "ends"), descent("actor.", "dynamics.", "decoder.", "skill_")
else:
    t.update({name.replace("actor", "frozen"): x.clone() for name, x in t.items() if name.startswith("actor.")})
    update, columns = sac if cfg["sac"] else tdmpc, ("obs", "skills", "reward", "terminated")
    model = descent("critic.") if cfg["sac"] else descent("actor.encoder.", "dynamics.", "reward.", "critic.")
    actor = descent("actor.prior.", "actor.encoder.") if cfg["sac"] else descent("actor.prior.")
    weight = descent("prior_weight", rate=3e-4, eps=1e-8, limit=1e9)
torch.set_rng_state(t["noise"])
for number in range(4):
    update(*(t[f"batch{number}.{column}"] for column in columns))
    for target in [name for name in t if "_target" in name and number % 2]:
        t[target].lerp_(t[target.replace("encoder_target", "actor.encoder").replace("_target", "")].detach(), cfg["target_rate"])
save_file({name: x.detach() for name, x in t.items()}, path.with_suffix(".end"))
