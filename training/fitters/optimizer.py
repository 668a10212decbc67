"""Steps of AdamW or plain descent. torch's own classes import its compiler, which costs each process over a second."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd


class Optimizer:
    def __init__(self, parameters: Iterable[Tensor], decay: float, is_adaptive: bool = True) -> None:
        self._parameters = list(parameters)
        self._decay = decay
        self._is_adaptive = is_adaptive
        self._means = [torch.zeros_like(each) for each in self._parameters]
        self._mean_squares = [torch.zeros_like(each) for each in self._parameters]
        self._steps = [torch.zeros((), device=each.device) for each in self._parameters]

    def descend(self, loss: Tensor, rate: float) -> None:
        # The fused kernels take each gradient to lie in memory as its parameter does.
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, self._parameters)]
        with torch.no_grad():
            if self._is_adaptive:
                self._adamw(gradients, rate)
            else:
                self._plain(gradients, rate)

    def _adamw(self, gradients: list[Tensor], rate: float) -> None:
        adamw(
            self._parameters,
            gradients,
            self._means,
            self._mean_squares,
            [],
            self._steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=self._decay,
            eps=1e-8,
            maximize=False,
        )

    def _plain(self, gradients: list[Tensor], rate: float) -> None:
        sgd(
            self._parameters,
            gradients,
            [None] * len(gradients),
            fused=True,
            weight_decay=self._decay,
            momentum=0,
            lr=rate,
            dampening=0,
            nesterov=False,
            maximize=False,
        )
