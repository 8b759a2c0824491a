"""What saving has done to coordinates."""

from typing import NamedTuple

import numpy as np

FLOAT_ROUNDING = 4e-7  # of the largest coordinate: what float32 loses over an export or two
SIGNIFICANT = 6  # digits that C's and C++'s default formats print
VARIETY = 12  # distinct values; with fewer, round numbers are the modeller's own
JURY = 256  # vertices by which rounding is recognised


class Rounding(NamedTuple):
    """How far saving may have moved a vertex."""

    binary: float
    decimal: float  # 0 if there is no sign of it. Large for a shape that was modelled on a grid

    @classmethod
    def of(cls, vertices: np.ndarray) -> "Rounding":
        values = vertices[:: 1 + len(vertices) // JURY].ravel()
        largest = max(vertices.max(), -vertices.min())
        is_single = (values == values.astype(np.float32)).all()
        binary = FLOAT_ROUNDING * (largest if is_single else np.ptp(vertices, axis=0).max())
        noise = np.abs(values) * (1.2e-7 if is_single else 1e-12)
        exponents = np.floor(np.log10(np.maximum(np.abs(values), 1e-30))) + 1 - SIGNIFICANT
        steps = 10.0 ** np.vstack([np.broadcast_to(-np.arange(7)[:, None], (7, len(values))), exponents])
        is_on = (np.abs(values - np.rint(values / steps) * steps) <= noise).all(1) & (
            (noise / steps).mean(1) < 0.1
        )
        is_on &= len(np.unique(np.abs(values))) >= VARIETY
        return cls(float(binary), float(np.sqrt(3) / 2 * steps[is_on].max(initial=0)))
