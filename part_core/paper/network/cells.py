"""What a token knows of the points in its cell, so that a coarse grid keeps their fine detail."""

import numpy as np

from part_core.geometry.compiled import compiled

BINS = 8  # of a histogram along each axis, in which both faces of a thin board show as peaks
MEAN, COVARIANCE, OCTANTS, HISTOGRAMS = 1, 4, 10, 18  # columns; the first is the density
CELL_INPUTS = HISTOGRAMS + 3 * BINS
POINT_INPUTS = 9 + 3 * BINS
LONELY = -1.0  # a density below this is a cell of one or two points


@compiled
def describe(points: np.ndarray, at: np.ndarray, holder: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """(count, CELL_INPUTS) inputs and (count, 3) centres. `at` is `points` in cells."""
    inputs, centres = np.zeros((count, CELL_INPUTS), np.float32), np.zeros((count, 3), np.float32)
    for i in range(len(points)):
        token, octant = holder[i], 0
        inputs[token, 0] += 1
        for axis in range(3):
            inner, following = _inner(at[i, axis]), _inner(at[i, (axis + 1) % 3])
            centres[token, axis] += points[i, axis]
            inputs[token, MEAN + axis] += inner
            inputs[token, COVARIANCE + axis] += inner * inner
            inputs[token, COVARIANCE + 3 + axis] += inner * following
            octant = 2 * octant + (inner >= 0)
            below, share = _bin(inner)
            inputs[token, HISTOGRAMS + axis * BINS + below] += 1 - share
            inputs[token, HISTOGRAMS + axis * BINS + below + 1] += share
        inputs[token, OCTANTS + octant] += 1
    for token in range(count):
        held = inputs[token, 0]
        for column in range(1, CELL_INPUTS):
            inputs[token, column] *= (1 if column < OCTANTS else 4) / held
        for axis in range(3):
            mean, next_mean = inputs[token, MEAN + axis], inputs[token, MEAN + (axis + 1) % 3]
            inputs[token, COVARIANCE + axis] = 3 * (inputs[token, COVARIANCE + axis] - mean * mean)
            inputs[token, COVARIANCE + 3 + axis] = 5 * (
                inputs[token, COVARIANCE + 3 + axis] - mean * next_mean
            )
            centres[token, axis] /= held
        inputs[token, 0] = np.log(held) - 2
    return inputs, centres


@compiled
def describe_points(at: np.ndarray, holder: np.ndarray, cell_inputs: np.ndarray) -> np.ndarray:
    """Along each axis: a point's place in its cell, and the share of the cell's points level with it."""
    inputs = np.zeros((len(at), POINT_INPUTS), np.float32)
    for i in range(len(at)):
        for axis in range(3):
            inner = _inner(at[i, axis])
            below, share = _bin(inner)
            column = axis * BINS + below
            level = (1 - share) * cell_inputs[holder[i], HISTOGRAMS + column]
            level += share * cell_inputs[holder[i], HISTOGRAMS + column + 1]
            inputs[i, axis], inputs[i, 3 + axis] = inner, level - 1
            inputs[i, 6 + axis] = 2 * (inner - cell_inputs[holder[i], MEAN + axis])
            inputs[i, 9 + column], inputs[i, 10 + column] = 1 - share, share
    return inputs


@compiled
def _inner(coordinate: float) -> float:
    """-1 to 1 across the cell."""
    return 2 * (coordinate - int(coordinate)) - 1


@compiled
def _bin(inner: float) -> tuple[int, float]:
    """The lower of two bins, and the upper one's share."""
    place = (inner + 1) / 2 * (BINS - 1)
    below = min(int(place), BINS - 2)
    return below, place - below
