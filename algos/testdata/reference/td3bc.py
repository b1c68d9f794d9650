# case: continuous
# case: continuous policy_delay=3 alpha=0.5 cloning_weight=2 target_noise=1 noise_clip=1.2
from . import td3


def update(run, b, number):
    def actor_loss(q, action):
        size = q.abs().mean().detach().clamp(min=run.cfg.least_value)
        return -run.cfg.alpha / size * q.mean() + run.cfg.cloning_weight * ((action - b.action) ** 2).mean()

    td3.update(run, b, number, actor_loss)
