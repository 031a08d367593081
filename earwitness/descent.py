"""Gradient descent for the small networks that are trained from scratch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import torch

_MOMENTUM = 0.95
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 4  # Keller Jordan's, for Muon
_WARM_UP, _COOL_DOWN = 1 / 30, 2 / 3  # shares of a run


def has_bfloat16() -> bool:
    """Whether it is native on the GPU if there is one, and else on the processor."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def hardware() -> tuple[str, torch.dtype]:
    """The device, and the type that it multiplies fastest."""
    return "cuda" if torch.cuda.is_available() else "cpu", torch.bfloat16 if has_bfloat16() else torch.float32


@contextmanager
def threads(count: int) -> Iterator[None]:
    usual = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def pace(progress: float) -> float:
    """The learning rate as a share of its peak, when this share of a run is done."""
    return min(progress / _WARM_UP, 1, (1.01 - progress) / _COOL_DOWN)


def orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    """With its singular values all near 1, by Newton and Schulz's iteration."""
    tall, (a, b, c) = len(matrix) > matrix.shape[1], _QUINTIC
    x = (matrix.T if tall else matrix) / matrix.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.T if tall else x


class Descent:
    """Muon for hidden layers' matrices, which about halves the epochs that they need, and AdamW for the rest.

    torch's own Muon always computes in bfloat16, which is many times slower where that is not native.
    """

    def __init__(
        self,
        matrices: Sequence[torch.Tensor],
        rate: float,
        decay: float,
        others: Mapping[float, Iterable[torch.Tensor]],
    ) -> None:
        """`others` are grouped by their learning rates."""
        self._momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        self._rate, self._decay, self._dtype = rate, decay, hardware()[1]
        groups = [{"params": list(group), "peak": peak} for peak, group in others.items()]
        self._adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    @torch.no_grad()
    def step(self, progress: float) -> None:
        """Use the gradients, and clear them."""
        rate = self._rate * pace(progress)
        for matrix, momentum in self._momenta.items():
            assert matrix.grad is not None
            ahead = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
            size = rate * max(1, len(matrix) / matrix.shape[1]) ** 0.5
            matrix.mul_(1 - rate * self._decay).sub_(orthogonal(ahead.to(self._dtype)), alpha=size)
            matrix.grad = None
        for group in self._adam.param_groups:
            group["lr"] = group["peak"] * pace(progress)
        self._adam.step()
        self._adam.zero_grad()
