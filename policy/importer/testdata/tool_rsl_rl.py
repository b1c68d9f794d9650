"""Networks of the real rsl_rl 3, saved under the keys that its runner uses, and exported as Isaac Lab does."""

import sys
import types

import torch
from common import BOUNDS, HIGH, LOW, OBSERVATIONS, case, refused, shake
from torch import nn

# Its networks import these, but work on plain dicts and never use Git.
sys.modules["git"] = types.ModuleType("git")
sys.modules["tensordict"] = types.SimpleNamespace(TensorDict=dict)

from rsl_rl.modules import ActorCritic, ActorCriticRecurrent, StudentTeacher

GROUPS = {"policy": ["seen"], "critic": ["seen"], "teacher": ["seen"]}
ELU = {"Activation": "elu", **BOUNDS}


def build(kind, actor="actor", critic="critic", **settings):
    sizes = {f"{who}_hidden_dims": [9, 7] for who in (actor, critic)}
    normalised = {f"{who}_obs_normalization": True for who in (actor, critic)}
    model = kind({"seen": torch.zeros(1, 5)}, GROUPS, 2, **(sizes | normalised | settings))
    shake(model)
    for name, normalizer in model.named_children():
        if name.endswith("normalizer") and not isinstance(normalizer, nn.Identity):
            normalizer.train().update(torch.from_numpy(OBSERVATIONS) * torch.rand(5) + torch.rand(5))
    model.eval()
    return model


def save(file, state, **more):
    torch.save({"model_state_dict": state, "optimizer_state_dict": {}, "iter": 1, "infos": None} | more, file)


def clipped(actions):
    return actions.clamp(torch.from_numpy(LOW), torch.from_numpy(HIGH))


def episode(model):
    def act(observations):
        model.reset()
        return torch.cat([clipped(model.act_inference({"seen": torch.from_numpy(x[None])})) for x in observations])

    return act


def check(file, model, noisy=False, warning=""):
    save(file, model.state_dict())
    sample = (lambda x: clipped(model.act({"seen": torch.from_numpy(x)}))) if noisy else None
    case(file, episode(model), sample, warning, **ELU)


class Exported(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.actor, self.normalizer = model.actor, model.actor_obs_normalizer

    def forward(self, x):
        return self.actor(self.normalizer(x))


class ExportedLSTM(Exported):
    def __init__(self, model):
        super().__init__(model)
        self.rnn = model.memory_a.rnn
        for name in ("hidden", "cell"):
            self.register_buffer(name, torch.zeros(self.rnn.num_layers, 1, self.rnn.hidden_size))

    def forward(self, x):
        out, (hidden, cell) = self.rnn(self.normalizer(x).unsqueeze(0), (self.hidden, self.cell))
        self.hidden[:] = hidden
        self.cell[:] = cell
        return self.actor(out.squeeze(0))


class ExportedGRU(ExportedLSTM):
    def forward(self, x):
        out, hidden = self.rnn(self.normalizer(x).unsqueeze(0), self.hidden)
        self.hidden[:] = hidden
        return self.actor(out.squeeze(0))


class Forgetful(ExportedLSTM):
    def forward(self, x):
        return self.actor(self.rnn(x.unsqueeze(0), self.hidden)[0].squeeze(0))


def check_exported(file, kind, model):
    torch.jit.script(kind(model)).save(file)
    case(file, episode(model), Output="clip", **BOUNDS)


def save_all():
    model = build(ActorCritic)
    check("rsl.pt", model, noisy=True)
    check_exported("rsl_exported.pt", Exported, model)
    refused("rsl.pt", "give --activation", **BOUNDS)
    refused("rsl.pt", "normaliser of its own", Normalize="none", **ELU)
    layers = [f"model_state_dict.actor.{i}" for i in (0, 2, 4)]
    spelled = {"Layers": [layers[0], "elu", layers[1], "elu", layers[2]], "Output": "clip"}
    case("rsl.pt", episode(model), warning="--layers overrides", **spelled, **BOUNDS)

    # Version 2 has the same networks and normaliser, which its runner holds.
    inner = {key: value for key, value in model.state_dict().items() if "normalizer" not in key}
    outer = {
        "obs_norm_state_dict": model.actor_obs_normalizer,
        "privileged_obs_norm_state_dict": model.critic_obs_normalizer,
    }
    save("rsl2.pt", inner, **{key: normalizer.state_dict() for key, normalizer in outer.items()})
    case("rsl2.pt", episode(model), **ELU)
    save("rsl_fork.pt", inner | {"encoder.weight": torch.eye(5)})
    refused("rsl_fork.pt", "also has model_state_dict.encoder.weight", **ELU)

    check("rsl_log.pt", build(ActorCritic, noise_std_type="log", actor_obs_normalization=False), noisy=True)
    check("rsl_wide.pt", build(ActorCritic, state_dependent_std=True), warning="noise is not imported")
    check("rsl_student.pt", build(StudentTeacher, "student", "teacher"))
    for cell, kind in (("lstm", ExportedLSTM), ("gru", ExportedGRU)):
        model = build(ActorCriticRecurrent, rnn_type=cell, rnn_hidden_dim=6, rnn_num_layers=2)
        check_exported(f"rsl_{cell}_exported.pt", kind, model)
        check(f"rsl_{cell}.pt", model)
    torch.jit.script(Forgetful(model)).save("rsl_forgetful.pt")
    refused("rsl_forgetful.pt", "does not keep a recurrent layer's state", Output="clip", **BOUNDS)
