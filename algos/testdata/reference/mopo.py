# case: continuous
# case: continuous entropy.temperature=3
import math

from . import sacn


def actor_rate(cfg, number):
    return cfg.actor_learning_rate * (1 + math.cos(math.pi * number / cfg.steps)) / 2


def improve(run, obs, number):
    sacn.improve(run, obs, run.cfg.actor_learning_rate, actor_rate=actor_rate(run.cfg, number), max_alpha=1)
    run.critic_target.move_toward(run.critic, run.cfg.target_rate)


def update(run, b, number):
    run.minimize("critic", sacn.critic_loss(run, b, max_alpha=1))
    improve(run, b.obs, number)
