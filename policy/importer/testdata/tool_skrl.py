"""Files from the agents of the real skrl."""

import numpy as np
import torch
from common import BOUNDS, BOX, CHOICE, HIGH, LOW, OBSERVATIONS, OBSERVED, case, refused, shake
from skrl.agents.torch.dqn import DQN
from skrl.agents.torch.ppo import PPO
from skrl.resources.preprocessors.torch import RunningStandardScaler
from skrl.utils.model_instantiators.torch import deterministic_model, shared_model

NETWORK = [{"name": "net", "input": "STATES", "layers": [9, 7], "activations": "elu"}]


def save(file, kind, models, actions):
    for model in models.values():
        model.init_state_dict(next(iter(models)))
        model.init_state_dict(list(models)[-1])
        shake(model)
    settings = {"state_preprocessor": RunningStandardScaler, "state_preprocessor_kwargs": {"size": 5, "device": "cpu"}}
    agent = kind(models, observation_space=OBSERVED, action_space=actions, device="cpu", cfg=settings)
    scaler = agent.checkpoint_modules["state_preprocessor"]
    scaler(torch.from_numpy(OBSERVATIONS).repeat(9, 1) / 6 + 1, train=True)  # so narrow that it clips
    agent.save(file)
    return agent, scaler


def save_all():
    parts = [{"network": NETWORK, "output": output} for output in ("ACTIONS", "ONE")]
    shared = shared_model(OBSERVED, BOX, "cpu", ["GaussianMixin", "DeterministicMixin"], ["policy", "value"], parts)
    agent, scaler = save("skrl.pt", PPO, {"policy": shared, "value": shared}, BOX)

    def mean(x):
        return np.clip(agent.act(torch.from_numpy(x), 1, 1)[2]["mean_actions"].numpy(), LOW, HIGH)

    options = {"Activation": "elu", "Output": "clip", **BOUNDS}
    case("skrl.pt", mean, lambda x: np.clip(agent.act(torch.from_numpy(x), 1, 1)[0].numpy(), LOW, HIGH), **options)
    refused("skrl.pt", "--output", Activation="elu", **BOUNDS)

    # With store_separately, each module has a file.
    torch.save(shared.state_dict(), "best_policy.pt")
    torch.save(scaler.state_dict(), "best_state_preprocessor.pt")
    options["Layers"] = ["net_container", "policy_layer"]
    refused("best_policy.pt", "--normalize best_state_preprocessor.pt", **options)
    case("best_policy.pt", mean, warning="clipping at 5", Normalize="best_state_preprocessor.pt", **options)

    values = {
        name: deterministic_model(OBSERVED, CHOICE, "cpu", network=NETWORK, output="ACTIONS")
        for name in ("q_network", "target_q_network")
    }
    dqn, _ = save("skrl_dqn.pt", DQN, values, CHOICE)
    dqn._exploration_timesteps = 0
    case("skrl_dqn.pt", lambda x: dqn.act(torch.from_numpy(x), 1, 1)[0], Activation="elu", Output="argmax")
