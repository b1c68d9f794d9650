"""Modules of the real OpenRL, saved as its agents save them."""

import numpy as np
import torch
from common import BOX, CHOICE, HIGH, LOW, OBSERVED, case, refused, shake
from openrl.configs.config import create_config_parser
from openrl.modules.ddpg_module import DDPGModule
from openrl.modules.dqn_module import DQNModule
from openrl.modules.ppo_module import PPOModule
from openrl.modules.sac_module import SACModule
from openrl.modules.vdn_module import VDNModule

WIDTH = 8


def save(name, kind, actions, **settings):
    cfg = create_config_parser().parse_args([])
    for key, value in ({"hidden_size": WIDTH} | settings).items():
        setattr(cfg, key, value)
    spaces = (OBSERVED, OBSERVED, actions, cfg.use_share_model) if kind is PPOModule else (OBSERVED, actions)
    module = kind(cfg, *spaces, device=torch.device("cpu"), rank=0, world_size=1)
    for network in module.models.values():
        shake(network)
    torch.save(module, name + ".pt")
    return module


def clipped(actions, space):
    """OpenRL leaves the clipping to the environment."""
    return np.clip(actions, LOW, HIGH) if space is BOX else actions


def check_ppo(name, space, state_size=WIDTH, **settings):
    module = save(name, PPOModule, space, **settings)

    def act(observations):
        state = np.zeros((1, 1, state_size), np.float32)
        for observation in observations:
            action, state = module.act(observation[None], state, np.ones((1, 1), np.float32), deterministic=True)
            yield clipped(action.numpy(), space)

    def sample(x):
        state, masks = np.zeros((len(x), 1, state_size), np.float32), np.ones((len(x), 1), np.float32)
        return clipped(module.act(x, state, masks)[0].numpy(), space)

    case(name + ".pt", lambda x: list(act(x)), sample)


def save_all():
    check_ppo("openrl", CHOICE)
    check_ppo("openrl_deep", BOX, layer_N=3, activation_id=2, use_feature_normalization=True)
    check_ppo("openrl_gru", BOX, use_recurrent_policy=True, activation_id=3)
    check_ppo("openrl_lstm", BOX, 2 * WIDTH, use_recurrent_policy=True, rnn_type="lstm")
    check_ppo("openrl_shared", BOX, use_share_model=True, activation_id=0)

    dqn = save("openrl_dqn", DQNModule, CHOICE)
    case("openrl_dqn.pt", lambda x: dqn.act(x, np.zeros((len(x), 1, WIDTH)), np.ones((len(x), 1)))[0].argmax(-1))
    vdn = save("openrl_vdn", VDNModule, CHOICE)
    case("openrl_vdn.pt", lambda x: vdn.act(x, np.zeros((len(x), 1, WIDTH)), np.ones((len(x), 1)))[0].argmax(-1))
    ddpg = save("openrl_ddpg", DDPGModule, BOX)
    case("openrl_ddpg.pt", lambda x: ddpg.act(x, deterministic=True))
    sac = save("openrl_sac", SACModule, BOX)
    case("openrl_sac.pt", lambda x: clipped(sac.act(x).numpy(), BOX))

    save("openrl_influence", PPOModule, BOX, use_influence_policy=True)
    refused("openrl_influence.pt", "fc_mean takes 16 values")
