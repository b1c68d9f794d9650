"""Take MADDPG's updates from the weights and batches in each file, and write the new weights beside it."""

import json
import sys
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch.nn import functional


def update(t, cfg, adams, batch, choices):
    def net(name, i, *inputs):
        x = torch.cat(inputs, 1)
        for layer in 0, 2, 4:
            x = functional.linear(x, t[f"{name}.player{i}.{layer}.weight"], t[f"{name}.player{i}.{layer}.bias"])
            x = x.relu() if layer < 4 else x
        return x

    def critic(name, i, obs, actions):
        return net(name, i, *obs, *actions) if cfg["critic"] == "central" else net(name, i, obs[i], actions[i])

    def encode(action):
        return functional.one_hot(action, choices).float() if choices else action

    def greedy(out):
        return encode(out.argmax(1) if choices else out.tanh()).detach()

    def descend(name, i, loss):
        adam = adams[name, i]
        adam.zero_grad()
        loss.backward(inputs=adam.param_groups[0]["params"])
        torch.nn.utils.clip_grad_norm_(adam.param_groups[0]["params"], cfg["max_gradient_norm"])
        adam.step()

    players = range(len(adams) // 2)
    obs, after, logged = ([t[f"{batch}.{i}.{name}"] for i in players] for name in ("obs", "next", "action"))
    logged = [encode(action) for action in logged]
    following = [greedy(net("actor_target", i, after[i])) for i in players]
    for i in players:
        weights = torch.empty(cfg["heads"]).uniform_(1e-6, 1)
        weights /= weights.sum()
        future = cfg["discount"] * (1 - t[f"{batch}.{i}.terminated"]) * (critic("critic_target", i, after, following) @ weights)
        descend("critic", i, functional.mse_loss(critic("critic", i, obs, logged) @ weights, t[f"{batch}.{i}.reward"] + future))
        actions = list(logged) if cfg["partner_actions"] == "data" else [greedy(net("actor", j, obs[j])) for j in players]
        out = net("actor", i, obs[i])
        actions[i] = out.tanh()
        if choices:
            soft = (out - (-torch.empty_like(out).uniform_(1e-10, 1).log()).log()).softmax(1)
            actions[i] = greedy(soft) - soft.detach() + soft
        q = critic("critic", i, obs, actions) @ weights
        loss = -q.mean()
        if cfg["cloning_weight"]:
            cloning = functional.cross_entropy(out, logged[i]) if choices else functional.mse_loss(out.tanh(), logged[i])
            loss = cfg["cloning_weight"] * cloning + loss / q.abs().mean().detach().clamp(min=cfg["least_value"])
        descend("actor", i, loss + cfg["output_penalty"] * out.square().mean())
    with torch.no_grad():
        for name in [name for name in t if "_target" in name]:
            t[name].lerp_(t[name.replace("_target", "")], cfg["target_rate"])


for path in Path(sys.argv[1]).glob("*.start"):
    with safe_open(path, "pt") as file:
        tensors, meta = {name: file.get_tensor(name).clone() for name in file.keys()}, file.metadata()  # noqa: SIM118
    settings, optimizers = json.loads(meta["settings"]), {}
    for player in range(int(meta["players"])):
        for kind, share in ("critic", 1), ("actor", settings["actor_rate_share"]):
            own = [x.requires_grad_() for name, x in tensors.items() if name.startswith(f"{kind}.player{player}.")]
            optimizers[kind, player] = torch.optim.Adam(own, share * settings["learning_rate"])
    torch.set_rng_state(tensors["noise"])
    for number in range(settings["steps"]):
        update(tensors, settings, optimizers, f"batch{number}", int(meta["choices"]))
    save_file({name: x.detach() for name, x in tensors.items()}, path.with_suffix(".end"))
