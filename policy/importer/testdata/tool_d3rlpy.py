"""Files from the real d3rlpy."""

import torch
from common import BOUNDS, HIGH, LOW, OBSERVATIONS, case, refused, shake
from d3rlpy import algos, preprocessing
from d3rlpy.models import QRQFunctionFactory, SimBaEncoderFactory, VectorEncoderFactory


def save(name, config, actions=2):
    algo = config.create(device="cpu:0")
    algo.create_impl((5,), actions)
    for module in vars(algo.impl.modules).values():
        if isinstance(module, torch.nn.Module):
            shake(module)
    algo.save(name + ".d3")
    return algo


def check(name, config, actions=2, noisy=False):
    algo = save(name, config, actions)
    case(name + ".d3", algo.predict, algo.sample_action if noisy else None)
    return algo


def save_all():
    small = VectorEncoderFactory([9, 7])
    normed = VectorEncoderFactory([9, 7], "swish", use_batch_norm=True, use_layer_norm=True, dropout_rate=0.1)
    both = {"actor_encoder_factory": small, "critic_encoder_factory": small}
    standard = preprocessing.StandardObservationScaler(mean=OBSERVATIONS.mean(0), std=OBSERVATIONS.std(0), eps=0.1)
    ranged = preprocessing.MinMaxObservationScaler(minimum=OBSERVATIONS.min(0), maximum=OBSERVATIONS.max(0))
    bounds = preprocessing.MinMaxActionScaler(minimum=LOW, maximum=HIGH)

    iql = check("iql", algos.IQLConfig(**both, observation_scaler=standard, action_scaler=bounds), noisy=True)
    check("awac", algos.AWACConfig(**both), noisy=True)
    check("cql", algos.CQLConfig(**both, observation_scaler=ranged), noisy=True)
    check("td3bc", algos.TD3PlusBCConfig(actor_encoder_factory=normed))
    check("rebrac", algos.ReBRACConfig(actor_encoder_factory=VectorEncoderFactory([9, 7], last_activation="tanh")))
    check("ddpg", algos.DDPGConfig(actor_encoder_factory=VectorEncoderFactory([9, 7], exclude_last_activation=True)))
    check("bc", algos.BCConfig(encoder_factory=small, policy_type="stochastic"))
    check("discrete_bc", algos.DiscreteBCConfig(encoder_factory=small), 3)
    check("discrete_sac", algos.DiscreteSACConfig(**both), 3, noisy=True)
    check(
        "quantiles", algos.DiscreteCQLConfig(encoder_factory=small, q_func_factory=QRQFunctionFactory(n_quantiles=4)), 3
    )
    for config in (algos.TD3Config, algos.PRDCConfig, algos.SACConfig, algos.CalQLConfig):
        check(config.get_type(), config(**both))
    for config in (algos.DoubleDQNConfig, algos.NFQConfig):
        check(config.get_type(), config(encoder_factory=small), 3)
    dqn = check("dqn", algos.DQNConfig(), 3)

    for file, algo in {"iql_traced.pt": iql, "dqn_traced.pt": dqn}.items():
        algo.save_policy(file)
        case(file, algo.predict, **(BOUNDS if algo is iql else {}))

    dqn.save_model("dqn.pt")
    case(
        "dqn.pt", dqn.predict, warning="leaves out the scalers", Layers=["q_funcs"], Activation="relu", Output="argmax"
    )
    save("bear", algos.BEARConfig(**both))
    refused("bear.d3", '"bear" does not act through one network')
    save("simba", algos.SACConfig(actor_encoder_factory=SimBaEncoderFactory(8, 8)))
    refused("simba.d3", '"simba"')
    save("ensemble", algos.DQNConfig(encoder_factory=small, n_critics=2), 3)
    refused("ensemble.d3", "several critics")
