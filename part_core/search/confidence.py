"""Two chances for each chosen part, from small networks that `python -m benchmarks calibrate` fits.

Its `support`: the library holds the thing that it lies on.
Its `confidence`: it is that very part, in its place.
"""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from scipy.special import expit

from part_core.search import evidence
from part_core.search.context import SearchContext
from part_core.search.solution import Solution
from part_core.storage import source

SHIPPED = source.WEIGHTS.with_name("confidence.safetensors")
SUPPORTED = 0.5  # from which a part is placed as the true one
HOPELESS = 0.15  # and under which it is none
LAYERS = "inner", "inner_bias", "outer", "outer_bias"  # of each network: (F, H), (H,), (H,), (1,)


def supported(context: SearchContext, solution: Solution) -> tuple[Solution, np.ndarray]:
    """The solution, and the support of each chosen part.

    Amid unknown things the hopeless ones go, the worst first, since they spoil the evidence for others.
    """
    while solution.size:
        support = chances(_weights(SHIPPED), "support", evidence.of_fit(context, solution))
        is_kept = support > min(HOPELESS, np.median(support))
        if context.is_wanted or is_kept.all():
            return solution, support
        solution = solution.keeping(is_kept)
    return solution, np.zeros(0)


def confidence(context: SearchContext, solution: Solution) -> np.ndarray:
    if not solution.size:
        return np.zeros(0)
    features = np.hstack([evidence.of_fit(context, solution), evidence.of_rivals(context, solution)])
    return chances(_weights(SHIPPED), "confidence", features)


def own_share(solution: Solution, support: np.ndarray) -> float:
    """Of the target, that lies on parts of which the library likely holds the true ones."""
    is_on = solution.held > evidence.POORLY
    return float((np.append(support > SUPPORTED, False)[solution.owner] & is_on).mean())


def chances(weights: dict[str, np.ndarray], name: str, features: np.ndarray) -> np.ndarray:
    inner, inner_bias, outer, outer_bias = (weights[f"{name}.{layer}"] for layer in LAYERS)
    return expit(np.tanh(features @ inner + inner_bias) @ outer + outer_bias)


@cache
def _weights(path: Path) -> dict[str, np.ndarray]:
    return load_file(path)
