"""A tiny run of every family of algorithms, which logs, evaluates and saves often."""

import json
import math
from pathlib import Path

from _common import output_of

MODEL = "model.members=3 model.elites=2 model.hidden=[16,16] model.batch_size=64 model.max_epochs=3"
ROLLOUTS = "rollout.every=150 rollout.count=100 rollout.length=2 rollout.keep=2"
PPO = "num_envs=4 rollout_steps=48 epochs=2"
MAPGO = "model.every=3 fgi.length=3 umpo.branches=50 umpo.episodes=200"
SKILLS = "latent_size=8 window=3"
PLANS = "plan.iterations=2 plan.samples=16 plan.guided=4 plan.elites=4 plan.schedule=900"
PENDULUM = "--env Pendulum-v1 env.max_episode_steps=50"
MAZE = "--env Maze/medium env.max_episode_steps=100"
KITCHEN = "--env Overcooked/cramped_room env.max_episode_steps=50"
CAMERA = "--env Toy/PointMass env.pixels=true env.pixels_size=20 env.max_episode_steps=20"
RING = "buffer_size=500 learning_starts=100"

# Steps and settings. Buffers are small enough to wrap round. Paths are relative to the folder of prepare().
FAMILIES = {
    "offline": (1200, f"iql --data pendulum.hdf5 {PENDULUM} validation.share=0.1 checkpoint.keep=2"),
    "offline, discrete": (1200, "cql --data cartpole.hdf5 --env CartPole-v1"),
    "offline, fused layers": (
        1200,
        f"edac --data pendulum.hdf5 {PENDULUM} critics=3 layer_norm=true activation=gelu dropout=0.1 n_step=3 frame_stack=2",
    ),
    "flow, chunks": (600, f"fql --data pendulum.hdf5 {PENDULUM} chunk=3 flow_steps=3"),
    "transformer": (600, f"dt --data pendulum.hdf5 {PENDULUM} hidden=[18,18] context=5"),
    "goals, offline": (1200, "hiql --data play.hdf5 subgoal_steps=5 n_step=3"),
    "fine-tuning": (1200, f"calql-online --data pendulum.hdf5 {PENDULUM} init=clone {RING}"),
    "RLPD": (600, f"rlpd --data pendulum.hdf5 {PENDULUM} {RING} critics=3 updates_per_step=2"),
    "cameras, offline": (600, f"iql --data camera.hdf5 {CAMERA} frame_stack=2"),
    "cameras, DrQ": (600, f"drq {CAMERA} buffer_size=300 learning_starts=100"),
    "cameras, PPO": (2400, f"ppo {CAMERA} {PPO}"),
    "world model": (600, f"mopo --data pendulum.hdf5 {PENDULUM} {MODEL} {ROLLOUTS} model.max_epochs=12"),
    "PPO": (4800, f"ppo --env Hopper-v5 {PPO} env.max_episode_steps=50"),
    "PPO, recurrent": (2400, f"ppo --env CartPole-v1 {PPO} recurrent=lstm recurrent_size=12"),
    "off-policy": (1200, f"sac {PENDULUM} num_envs=2 {RING}"),
    "off-policy, discrete": (2400, f"dqn --env CartPole-v1 {RING} train_every=4"),
    "MBPO": (600, f"mbpo {PENDULUM} {MODEL} {ROLLOUTS} learning_starts=150 updates_per_step=2"),
    "team, offline": (600, f"bcq --data cooks.hdf5 {KITCHEN} team.shared=false eval.noise=0.1"),
    "team, MADDPG": (1200, f"maddpg --env MPE/simple_spread {RING} train_every=8"),
    "team, MAPPO": (2400, f"mappo {KITCHEN} {PPO}"),
    "HER": (600, "her --env Goal/FetchReach hgg=true energy=true episodes=3 learning_starts=100 buffer_episodes=8"),
    "MapGo": (1200, f"mapgo --env Goal/World2D {MODEL} {MAPGO} learning_starts=200 updates=1 buffer_episodes=8"),
    "skills": (120, f"skills --data play.hdf5 {MAZE} {SKILLS}"),
    "SkiMo": (1800, f"skimo skills=skills {MAZE} {SKILLS} {PLANS} learning_starts=300 every_steps=100 updates=3"),
    "imitation": (1200, f"ppo --env Humanoid/imitate env.motion=sway.txt env.test_steps=10 {PPO} critic_hidden=[19]"),
}

FIT = ["fit", "--data", "pendulum.hdf5", "effort=quick", "--device", "cpu"]

SWEEP_RUNS, SWEEP_STEPS = 4, 600
SWEEP = f"""
steps: {SWEEP_STEPS}
seeds: [0, 1]
tasks: [{{data: pendulum.hdf5, env: Pendulum-v1}}]
set: {{device: cpu, threads: 1, hidden: [21, 19], log.every: 30, eval.episodes: 2, checkpoint.every: 50}}
algos: [iql, td3bc]
"""


def arguments(family: str, threads: int) -> list[str]:
    """The sizes are odd, so that the kernels meet the ends of rows, and most saves fall between log rows."""
    steps, own = FAMILIES[family]
    algo, *settings = own.split()
    common = f"""
        --device cpu --threads {threads} --steps {steps} hidden=[21,19] batch_size=24 eval.episodes=2
        log.every={steps // 20} eval.every={steps // 4} checkpoint.every={steps // 12}
    """
    return ["train", algo, *common.split(), *settings]


def sway() -> str:
    """Returns a clip in which the humanoid stands and bends its elbows."""
    still = [1, 0, 0, 0]
    sides = ([*still, 0, *still, *still, math.sin(math.pi * i / 30)] for i in range(31))  # from the hip to the elbow
    return json.dumps({"Loop": "wrap", "Frames": [[1 / 30, 0, 0.9, 0, *3 * still, *2 * side] for side in sides]})


def prepare(program: str) -> None:
    """Makes what the runs read, and sweep.yaml, in the working folder."""
    Path("sweep.yaml").write_text(SWEEP)
    Path("sway.txt").write_text(sway())
    for name, source in {
        "pendulum": f"random {PENDULUM}",
        "cartpole": "random --env CartPole-v1",
        "cooks": f"scripted {KITCHEN} --noise 0.2",
        "play": f"scripted {MAZE} --noise 0.2",
        "camera": f"scripted {CAMERA} --noise 0.2",
    }.items():
        output_of(program, "collect", *source.split(), "--steps", 2000, "--out", f"{name}.hdf5")
    output_of(program, *arguments("skills", 1), "--steps", 10, "--out", "skills")
    output_of(program, "train", "bc", "--data", "pendulum.hdf5", "hidden=[21,19]", "--steps", 10, "--out", "clone")
