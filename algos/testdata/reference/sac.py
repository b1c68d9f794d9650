# case: continuous
# case: continuous entropy.tune=false entropy.temperature=0.5
# case: continuous entropy.target=2
# case: continuous dropout=0.2
import torch
from torch.distributions import Normal


def draw(run, obs):
    mean, log_std = run.actor(obs).chunk(2, -1)
    normal = Normal(mean, log_std.clamp(-20, 2).exp())
    raw = normal.rsample()
    return raw.tanh(), (normal.log_prob(raw) - (1 - raw.double().tanh() ** 2).log().float()).sum(-1)


def update(run, b, _number):
    cfg = vars(run.cfg)
    log_alpha = run.log_temperature.state[""] if cfg["entropy.tune"] else torch.tensor(cfg["entropy.temperature"]).log()
    alpha = log_alpha.detach().exp()
    with torch.no_grad():
        action, log_prob = draw(run, b.next_obs)
        value = run.critic_target(b.next_obs, action).min(0).values[:, 0] - alpha * log_prob
        y = b.reward + cfg["discount"] * (1 - b.terminated) * value
    run.minimize("critic", sum(((member[:, 0] - y) ** 2).mean() for member in run.critic(b.obs, b.action)))

    action, log_prob = draw(run, b.obs)
    run.minimize("actor", (alpha * log_prob - run.critic(b.obs, action).min(0).values[:, 0]).mean())
    if cfg["entropy.tune"]:
        run.minimize("log_temperature", -(log_alpha * (log_prob.detach() + cfg["entropy.target"] * action.shape[1])).mean())
    run.critic_target.move_toward(run.critic, cfg["target_rate"])
