import pytest
import torch
from torch.nn import functional

from rowcast.training.networks.ensemble import Ensemble
from rowcast.training.networks.gradients import gradients, losses


@pytest.mark.parametrize("sizes", [[3, 1], [3, 5, 1], [4, 6, 5, 2], [1, 3, 7]], ids=str)
def test_the_gradients_are_those_that_autograd_gives(sizes):
    generator = torch.Generator().manual_seed(0)
    network = Ensemble(sizes, 3, generator)
    x = torch.randn(3, 20, sizes[0], generator=generator)
    targets = torch.randn(3, 20, sizes[-1], generator=generator)
    measure = functional.mse_loss
    if sizes[-1] > 1:
        targets, measure = targets.softmax(2), functional.cross_entropy
    loss = measure(network.each(x).flatten(0, 1), targets.flatten(0, 1))
    with torch.no_grad():
        scores, found = gradients(network.layers(), x, targets, share=1 / 3)
    torch.testing.assert_close(losses(scores, targets).mean(), loss)
    torch.testing.assert_close(found, torch.autograd.grad(loss, list(network.parameters())))
