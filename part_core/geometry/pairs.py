"""Point pairs: a frame for two points with normals, and a key that no rigid motion changes."""

import numpy as np

from part_core.geometry.compiled import compiled
from part_core.geometry.vectors import ONE, cross, dot, length, load, scaled, sub

STEPS = 3  # bins on each side of zero for a component of a normal
KEY_SPAN = 256.0  # keys of different bins lie this far apart; the rest of a key is the log of the length


@compiled
def pair_frames(
    points: np.ndarray, normals: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Frames (K, 3, 4) and keys (K,) of those pairs that fix a pose.

    The origin is the midpoint, x joins the points and y leans to the normal that is more square to x.
    That normal's sign matters, so one side of a match must try both.
    """
    frames = np.empty((len(first), 3, 4), np.float32)
    keys = np.empty(len(first))
    kept = 0
    for k in range(len(first)):
        i, j = first[k], second[k]
        span = sub(load(points, j, 0), load(points, i, 0))
        distance = length(span)
        if distance == 0:
            continue
        x, own, other = scaled(span, ONE / distance), load(normals, i, 0), load(normals, j, 0)
        if abs(dot(own, x)) > abs(dot(other, x)) + 0.1:
            x, own, other = scaled(x, -ONE), other, own
        lean = dot(own, x)
        if abs(lean) > 0.9 or (abs(lean) < 0.12 and abs(dot(own, other)) > 0.97):
            continue  # no second direction, or a coplanar pair, which says almost nothing
        y = scaled(sub(own, scaled(x, lean)), ONE / np.sqrt(ONE - lean * lean))
        z = cross(x, y)
        seen = dot(other, x), dot(other, y), dot(other, z)
        largest = seen[0] if abs(seen[0]) > abs(seen[1]) else seen[1]
        sign = np.sign(seen[2] if abs(seen[2]) > abs(largest) else largest)
        key = round(lean * (STEPS + 1))
        for axis in range(3):
            key = key * (2 * STEPS + 1) + round(seen[axis] * sign * STEPS)
            frames[kept, axis, 0], frames[kept, axis, 1], frames[kept, axis, 2] = x[axis], y[axis], z[axis]
            frames[kept, axis, 3] = (points[i, axis] + points[j, axis]) / 2
        keys[kept] = key * KEY_SPAN + np.log(distance)
        kept += 1
    return frames[:kept], keys[:kept]
