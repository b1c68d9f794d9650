# case: continuous
# case: discrete
from torch.nn import functional


def update(run, b, number):
    output = run.actor(b.obs)
    continuous = b.action.is_floating_point()
    run.minimize("actor", functional.mse_loss(output.tanh(), b.action) if continuous else functional.cross_entropy(output, b.action))
