"""Networks of the real rl_games, saved under the keys that its agents use."""

import torch
from common import BOUNDS, HIGH, LOW, case, refused, shake
from rl_games.algos_torch.model_builder import ModelBuilder
from rl_games.algos_torch.players import rescale_actions

DEFAULT = {"name": "default"}
MLP = {"units": [9, 7], "activation": "elu", "initializer": DEFAULT}
GAUSSIAN = {"mu_activation": "None", "sigma_activation": "None", "mu_init": DEFAULT, "sigma_init": DEFAULT}
LOW_T, HIGH_T = torch.from_numpy(LOW), torch.from_numpy(HIGH)


def build(model, network, actions, **more):
    builder = ModelBuilder().load({"model": {"name": model}, "network": {"mlp": MLP} | network})
    return shake(builder.build({"actions_num": actions, "input_shape": (5,), "normalize_input": True} | more))


def run(model, x):
    return model({"is_train": False, "prev_actions": None, "obs": torch.from_numpy(x), "rnn_states": None})


def check_gaussian(name, fixed_sigma, prefix=""):
    network = {"name": "actor_critic", "space": {"continuous": GAUSSIAN | {"fixed_sigma": fixed_sigma}}}
    model = build("continuous_a2c_logstd", network, 2)
    torch.save({"model": {prefix + key: value for key, value in model.state_dict().items()}, "epoch": 1}, name)

    def player(key):
        return lambda x: rescale_actions(LOW_T, HIGH_T, run(model, x)[key].clamp(-1, 1))

    case(name, player("mus"), player("actions"), "usual settings", Activation="elu", **BOUNDS)


def save_all():
    check_gaussian("games.pth", True, "_orig_mod.")
    check_gaussian("games_sigma.pth", False)
    refused("games.pth", "give --activation", **BOUNDS)
    refused("games.pth", "--low and --high", Activation="elu")

    discrete = {"name": "actor_critic", "separate": True, "space": {"discrete": None}}
    model = build("discrete_a2c", discrete, 3)
    torch.save({"model": model.state_dict()}, "games_choice.pth")
    case("games_choice.pth", lambda x: run(model, x)["logits"].argmax(-1), Activation="elu")

    recurrent = build("discrete_a2c", discrete | {"rnn": {"name": "lstm", "units": 7, "layers": 1}}, 3)
    torch.save({"model": recurrent.state_dict()}, "games_lstm.pth")
    refused("games_lstm.pth", "a_rnn", Activation="elu")

    network = {"name": "soft_actor_critic", "separate": True, "space": {"continuous": None}, "log_std_bounds": [-5, 2]}
    sac = build("soft_actor_critic", network, 2, obs_dim=5, action_dim=2)
    weights = {name: getattr(sac.sac_network, name).state_dict() for name in ("actor", "critic", "critic_target")}
    torch.save(weights | {"running_mean_std": sac.running_mean_std.state_dict()}, "games_sac.pth")

    def unit(x):
        return sac.actor(sac.norm_obs(torch.from_numpy(x))).mean

    options = {"warning": "noise is not imported", "Activation": "elu"}
    case("games_sac.pth", unit, Low=[-1], High=[1], **options)
    case("games_sac.pth", lambda x: unit(x).clamp(LOW_T, HIGH_T), Output="clip", **options, **BOUNDS)
    case("games_sac.pth", lambda x: rescale_actions(LOW_T, HIGH_T, unit(x)), Output="tanh", **options, **BOUNDS)
    refused("games_sac.pth", "--output clip if it was clipped", Activation="elu", **BOUNDS)
