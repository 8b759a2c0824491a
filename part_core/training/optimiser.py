"""The optimisers of a recipe, their schedule, and their state as plain tensors."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from part_core.training.recipe import Recipe

WARM_UP = 3000  # samples
RAMP = 0.5  # last share of a run over which a flat rate falls to nothing
MOMENTUM = 0.92
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.7750, 2.0315), 3  # the quintic of Jordan et al., 2024
NARROWEST = 16  # a matrix with a shorter side is an input or output layer, and is left to AdamW
CLIP = 1.0  # of the gradient's norm


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised. torch has one too, but it works in bfloat16, which most CPUs emulate."""

    def __init__(self, matrices: Iterable[Tensor], rate: float, decay: float) -> None:
        super().__init__(matrices, {"lr": rate, "weight_decay": decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        alike = defaultdict(list)
        for matrix in group["params"]:
            state = self.state[matrix]
            if not state:
                state["momentum"] = torch.zeros_like(matrix)
            direction = matrix.grad.lerp(state["momentum"].lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
            is_tall = matrix.shape[0] > matrix.shape[1]
            alike[min(matrix.shape), max(matrix.shape)].append(
                (matrix.T, direction.T) if is_tall else (matrix, direction)
            )
        for (_, longer), pairs in alike.items():
            for (matrix, _), update in zip(
                pairs, _orthogonal(torch.stack([d for _, d in pairs])), strict=True
            ):
                # The factor gives an update the usual size of AdamW's, so that rates compare.
                matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                    update, alpha=0.2 * longer**0.5 * group["lr"]
                )


def _orthogonal(wide: Tensor) -> Tensor:
    a, b, c = NEWTON_SCHULZ
    for step in range(ITERATIONS):
        gram = wide @ wide.mT
        if not step:  # this bound on the largest singular value is tighter than the matrix's own norm
            bound = gram.norm(dim=(1, 2), keepdim=True) + 1e-20
            wide, gram = wide / bound.sqrt(), gram / bound
        wide = torch.baddbmm(wide, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), wide, beta=a)
    return wide


class Optimisers:
    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self.recipe, self.parameters = recipe, list(network.parameters())
        linear = [module.weight for module in network.modules() if isinstance(module, nn.Linear)]
        hidden = {w: None for w in linear if recipe.muon_rate and min(w.shape) >= NARROWEST}
        rest = [parameter for parameter in self.parameters if parameter not in hidden]
        self.all: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(rest, recipe.rate, weight_decay=recipe.decay, fused=True)
        ]
        if hidden:
            self.all.append(Muon(list(hidden), recipe.muon_rate, recipe.decay))

    def step(self, seen: int) -> None:
        """Apply the gradients and clear them. `seen` counts the samples before these."""
        is_finite = nn.utils.clip_grad_norm_(self.parameters, CLIP, foreach=True).isfinite()
        for optimiser in self.all:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * self.schedule(seen)
            if is_finite:
                optimiser.step()
            optimiser.zero_grad()

    def schedule(self, seen: int) -> float:
        done = seen / self.recipe.samples
        if not self.recipe.muon_rate:
            return (1 + math.cos(math.pi * done)) / 2
        return min((seen + self.recipe.batch) / min(WARM_UP, self.recipe.samples / 20), 1, (1 - done) / RAMP)

    def state(self) -> dict[str, Tensor]:
        return {
            f"{number}.{index}.{name}": tensor
            for number, optimiser in enumerate(self.all)
            for index, tensors in optimiser.state_dict()["state"].items()
            for name, tensor in tensors.items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        nested: list[dict[int, dict[str, Tensor]]] = [defaultdict(dict) for _ in self.all]
        for key, tensor in state.items():
            number, index, name = key.split(".")
            nested[int(number)][int(index)][name] = tensor
        for optimiser, own in zip(self.all, nested, strict=True):
            optimiser.load_state_dict(optimiser.state_dict() | {"state": own})
