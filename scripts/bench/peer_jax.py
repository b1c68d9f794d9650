"""Prints the updates per second of IQL in JAX, on the work of peer_torch.py, or "absent" if JAX lacks the device.

Many updates are compiled into one scan, and the time to compile is left out.
"""

import argparse
import itertools
import time
from typing import Any

import jax
import jax.numpy as jnp
import optax
from _common import ACTIONS, BATCH, OBSERVATIONS, ROWS
from jax import Array

Layers = list[tuple[Array, Array]]
Tree = dict[str, Any]
ADAM = optax.adam(3e-4)


def network(seed: int, *sizes: int) -> Layers:
    keys = jax.random.split(jax.random.key(seed), len(sizes) - 1)
    return [
        (jax.random.normal(k, (n, m)) * n**-0.5, jnp.zeros(m))
        for k, (n, m) in zip(keys, itertools.pairwise(sizes), strict=True)
    ]


def apply(layers: Layers, x: Array) -> Array:
    for depth, (weight, bias) in enumerate(layers):
        x = (jax.nn.relu(x) if depth else x) @ weight + bias
    return x


def losses(live: Tree, obs: Array, action: Array, pair: Array, q: Array, y: Array) -> Array:
    """The sum of IQL's three losses, each of which reaches only its own networks."""
    gap = q - apply(live["value"], obs)
    value_loss = jnp.mean(jnp.where(gap < 0, 0.3, 0.7) * gap**2)
    critic_loss = sum(jnp.mean((apply(critic, pair) - y) ** 2) for critic in live["critics"])
    z = (action - jnp.tanh(apply(live["actor"], obs))) / jnp.exp(live["log_std"])
    weight = jnp.minimum(100, jnp.exp(3 * jax.lax.stop_gradient(gap)))
    return value_loss + critic_loss + jnp.mean(weight * jnp.sum(0.5 * z**2 + live["log_std"], 1, keepdims=True))


@jax.jit
def train(table: list[Array], state: Tree, keys: Array) -> Tree:
    def update(state: Tree, key: Array) -> tuple[Tree, None]:
        rows = jax.random.randint(key, [BATCH], 0, ROWS)
        obs, action, reward, next_obs, terminated = (column[rows] for column in table)
        pair = jnp.hstack([obs, action])
        q = jnp.minimum(*(apply(target, pair) for target in state["targets"]))
        y = reward + 0.99 * (1 - terminated) * apply(state["live"]["value"], next_obs)
        change, adam = ADAM.update(jax.grad(losses)(state["live"], obs, action, pair, q, y), state["adam"])
        live = optax.apply_updates(state["live"], change)
        return {
            "live": live,
            "targets": optax.incremental_update(live["critics"], state["targets"], 0.005),
            "adam": adam,
        }, None

    return jax.lax.scan(update, state, keys)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "width", "steps":
        parser.add_argument(name, type=int)
    parser.add_argument("device")
    args = parser.parse_args()
    kind, _, index = args.device.partition(":")
    try:
        device = jax.devices(kind)[int(index or 0)]
    except RuntimeError:
        print("absent")
        return

    # On a GPU, JAX's default would round products to TF32, which neither of the others does.
    with jax.default_device(device), jax.default_matmul_precision("float32"):
        hidden, keys = (args.width, args.width), jax.random.split(jax.random.PRNGKey(9), 4)
        critics = [network(seed, OBSERVATIONS + ACTIONS, *hidden, 1) for seed in (0, 1)]
        live = {"critics": critics, "value": network(2, OBSERVATIONS, *hidden, 1), "log_std": jnp.zeros(ACTIONS)}
        live["actor"] = network(3, OBSERVATIONS, *hidden, ACTIONS)
        table = [
            jax.random.normal(k, (ROWS, n)) for k, n in zip(keys, (OBSERVATIONS, ACTIONS, 1, OBSERVATIONS), strict=True)
        ]
        table = [table[0], jnp.tanh(table[1]), *table[2:], jnp.zeros((ROWS, 1))]

        warm_up, *timed = (jax.random.split(key, args.steps // 3) for key in keys)
        state = jax.block_until_ready(
            train(table, {"live": live, "targets": critics, "adam": ADAM.init(live)}, warm_up)
        )
        start = time.perf_counter()
        for chunk in timed:
            state = train(table, state, chunk)
        jax.block_until_ready(state)
        print(sum(map(len, timed)) / (time.perf_counter() - start))


if __name__ == "__main__":
    main()
