"""Steps of AdamW or plain descent. torch's own classes import its compiler, which costs each process over a second."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd


class Optimizer:
    def __init__(
        self,
        parameters: Iterable[Tensor],
        decay: float,
        is_adaptive: bool = True,
        betas: tuple[float, float] = (0.9, 0.999),
        is_fused: bool = True,
    ) -> None:
        self._parameters = list(parameters)
        self._decay = decay
        self._is_adaptive = is_adaptive
        self._betas = betas
        self._is_fused = is_fused
        self._means = [torch.zeros_like(each) for each in self._parameters]
        self._mean_squares = [torch.zeros_like(each) for each in self._parameters]
        self._steps = [torch.zeros((), device=each.device) for each in self._parameters]

    def descend(self, gradients: Sequence[Tensor], rate: float) -> None:
        # The fused kernels take each gradient to lie in memory as its parameter does.
        in_order = [gradient.contiguous() for gradient in gradients]
        with torch.no_grad():
            if self._is_adaptive:
                self._adamw(in_order, rate)
            else:
                self._plain(in_order, rate)

    def _adamw(self, gradients: list[Tensor], rate: float) -> None:
        adamw(
            self._parameters,
            gradients,
            self._means,
            self._mean_squares,
            [],
            self._steps,
            fused=self._is_fused,
            amsgrad=False,
            beta1=self._betas[0],
            beta2=self._betas[1],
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
