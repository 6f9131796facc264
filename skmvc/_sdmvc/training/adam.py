"""The optimiser, on torch's fused kernel.

``torch.optim.Adam`` calls the same function, but first imports torch's compiler, which takes a
third as long as a usual fit.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam

from .settings import Settings

_BETA1, _BETA2 = 0.9, 0.999
_TORCH_EPSILON, _KERAS_EPSILON = 1e-8, 1e-7
# Momentum shrinks by 0.9 a step, so this many steps take the smallest value that is kept to 3e-30,
# still well above float32's denormal numbers.
STEPS_PER_FLUSH = 100
_MIN_MOMENTUM = 1e-25


class Adam:
    """Kingma and Ba (2015), as in torch, or as in Keras for the published networks."""

    def __init__(self, parameters: Iterable[Tensor], settings: Settings) -> None:
        self.parameters = list(parameters)
        self.momenta = [torch.zeros_like(p) for p in self.parameters]
        self.variances = [torch.zeros_like(p) for p in self.parameters]
        self.counts = [p.new_zeros((), dtype=torch.float32) for p in self.parameters]
        self.as_in_keras, self.n_steps = settings.published, 0
        self.rate: float | Tensor = settings.learning_rate
        if settings.cuda_optimizations and settings.device.type == "cuda":
            # A graph would freeze a plain number, and the rate decays.
            self.rate = torch.tensor(self.rate, dtype=torch.float32, device=settings.device)

    @torch.no_grad()
    def step(self) -> None:
        """Update the parameters that have a gradient."""
        self.n_steps += 1
        gradients = {i: p.grad for i, p in enumerate(self.parameters) if p.grad is not None}
        parameters, momenta, variances, counts = (
            [tensors[i] for i in gradients]
            for tensors in (self.parameters, self.momenta, self.variances, self.counts)
        )
        adam(
            params=parameters,
            grads=list(gradients.values()),
            exp_avgs=momenta,
            exp_avg_sqs=variances,
            max_exp_avg_sqs=[],
            state_steps=counts,
            fused=True,
            amsgrad=False,
            beta1=_BETA1,
            beta2=_BETA2,
            lr=self.rate,
            weight_decay=0,
            eps=self._epsilon,
            maximize=False,
        )

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    def flush(self) -> None:
        """Drop the momentum of dead ReLUs' weights before it decays into denormal numbers.

        A CPU is many times slower on those. Its own flag for them would change global state.
        """
        for momentum in self.momenta:
            if momentum.is_cpu:
                torch.hardshrink(momentum, _MIN_MOMENTUM, out=momentum)

    @property
    def _epsilon(self) -> float:
        """Keras adds it before the bias correction, which damps early steps on tiny gradients."""
        if self.as_in_keras:
            return float(_KERAS_EPSILON / (1 - _BETA2**self.n_steps) ** 0.5)
        return _TORCH_EPSILON
