# case: continuous
# case: continuous real_share=0.5 penalty=20 min_target=0.3 samples=3 reward.normalize=false
import torch
from torch.nn import functional

from . import combo, mopo, sacn


def predict(model, member, obs, action):
    x = (torch.cat([obs, action], 1) - model["inputs.shift"]) / model["inputs.scale"]
    for i in 0, 2, 4:
        x = functional.linear(x, model[f"{i}.weight"][member], model[f"{i}.bias"][member])
        x = functional.silu(x) if i < 4 else x
    size = obs.shape[1] + 1
    log_var = model["max_log_var"] - functional.softplus(model["max_log_var"] - x[:, size : 2 * size])
    log_var = model["min_log_var"] + functional.softplus(log_var - model["min_log_var"])
    return obs + x[:, : size - 1], log_var[:, :-1].exp().sqrt()


def update(run, b, number):
    cfg, real = run.cfg, int(run.cfg.real_share * len(b.obs))
    with torch.no_grad():
        means, stds = zip(*(predict(run.model, e, b.obs[real:], b.action[real:]) for e in run.model["elites"]), strict=True)
        after = torch.stack(means) + torch.stack(stds) * torch.randn(cfg.samples, len(means), *means[0].shape)
        flat = after.flatten(0, 2)
        values = run.critic_target(flat, sacn.draw(run, flat)[0]).min(0).values.reshape(after.shape[:3])
        y = combo.target(run, b)
        y[real:] -= cfg.penalty * values.mean(0).std(0)
        y = y if cfg.min_target is None else y.clamp(min=cfg.min_target)
    run.minimize("critic", ((run.critic(b.obs, b.action)[..., 0] - y) ** 2).mean())
    mopo.improve(run, b.obs, number)
