# case: continuous
# case: discrete
# case: discrete dropout=0.5 activation=leaky_relu
from torch.nn import functional


def update(run, b, number):
    output = run.actor(b.obs)
    continuous = b.action.is_floating_point()
    run.minimize("actor", functional.mse_loss(output.tanh(), b.action) if continuous else functional.cross_entropy(output, b.action))
