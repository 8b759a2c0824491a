"""The nearest point of a triangle soup, through a tree of bounding boxes.

The tree is a complete binary heap: node 1 is the root, node n has children 2n and 2n + 1, and leaf l of
L holds triangles l * T // L up to (l + 1) * T // L.
"""

import numpy as np

from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.poses import unit
from part_core.geometry.sampling import area_vectors
from part_core.geometry.vectors import ONE, ZERO, Vector, dot, load, scaled, single, sub

LEAF_SIZE = 3  # triangles at most
CORNER, EDGE_B, EDGE_C, NORMAL = 0, 3, 6, 9  # columns of a packed triangle


def build_tree(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Packed triangles (T, 12) in leaf order, and each node's low and high corner (2L, 6); float32."""
    leaves = 1 << int(np.ceil(np.log2(max(len(triangles) / LEAF_SIZE, 1))))
    bounds = np.hstack([triangles.min(1), triangles.max(1)]).astype(np.float32)
    order, boxes = _split(bounds, leaves)
    a, b, c = triangles[order].transpose(1, 0, 2)
    return np.hstack([a, b - a, c - a, unit(area_vectors(triangles[order]))]).astype(np.float32), boxes


@inlined
def _enclose(bounds: np.ndarray, members: np.ndarray, box: np.ndarray) -> float:
    """Write the members' box, and return half its surface area."""
    for axis in range(3):
        box[axis], box[axis + 3] = np.inf, -np.inf
        for member in members:
            box[axis], box[axis + 3] = (
                min(box[axis], bounds[member, axis]),
                max(box[axis + 3], bounds[member, axis + 3]),
            )
    x, y, z = box[3] - box[0], box[4] - box[1], box[5] - box[2]
    return x * y + y * z + z * x


@compiled
def _split(bounds: np.ndarray, leaves: int) -> tuple[np.ndarray, np.ndarray]:
    """Halve every node along the axis that gives its children the least surface."""
    count = len(bounds)
    order, boxes = np.arange(count), np.zeros((2 * leaves, 6), np.float32)
    _enclose(bounds, order, boxes[1])
    width = 1
    for node in range(1, leaves):
        width = node if node == 2 * width else width
        rank = node - width
        start, stop = rank * count // width, (rank + 1) * count // width
        middle = (2 * rank + 1) * count // (2 * width)
        members, least = order[start:stop].copy(), np.inf
        keys = np.empty(len(members), np.float32)
        for axis in range(3):
            for k in range(len(members)):
                keys[k] = bounds[members[k], axis] + bounds[members[k], axis + 3]
            ranks = np.argsort(keys, kind="mergesort")
            for k in range(len(members)):
                ranks[k] = members[ranks[k]]
            area = _enclose(bounds, ranks[: middle - start], boxes[0]) + _enclose(
                bounds, ranks[middle - start :], boxes[0]
            )
            if area < least:
                least = area
                for k in range(len(members)):
                    order[start + k] = ranks[k]
        _enclose(bounds, order[start:middle], boxes[2 * node])
        _enclose(bounds, order[middle:stop], boxes[2 * node + 1])
    return order, boxes


@inlined
def _from_segment(offset: Vector, edge: Vector) -> Vector:
    return sub(offset, scaled(edge, min(max(dot(offset, edge) / dot(edge, edge), ZERO), ONE)))


@inlined
def _from_triangle(packed: np.ndarray, index: int, offset: Vector, height: float) -> Vector:
    """A point less the triangle's nearest point, given its offset from the corner and from the plane."""
    b, c = load(packed, index, EDGE_B), load(packed, index, EDGE_C)
    bb, bc, cc, ob, oc = dot(b, b), dot(b, c), dot(c, c), dot(offset, b), dot(offset, c)
    u, v = cc * ob - bc * oc, bb * oc - bc * ob
    if (u >= 0) & (v >= 0) & (u + v < bb * cc - bc * bc):
        return scaled(load(packed, index, NORMAL), height)
    best = _from_segment(offset, b)
    other = _from_segment(offset, c)
    if dot(other, other) < dot(best, best):
        best = other
    other = _from_segment(sub(offset, b), sub(c, b))
    return other if dot(other, other) < dot(best, best) else best


@inlined
def _box_gap(boxes: np.ndarray, node: int, point: Vector) -> float:
    """Squared."""
    row = np.uint64(node)  # unsigned, which saves the check for a negative index
    x = max(boxes[row, 0] - point[0], point[0] - boxes[row, 3], ZERO)
    y = max(boxes[row, 1] - point[1], point[1] - boxes[row, 4], ZERO)
    z = max(boxes[row, 2] - point[2], point[2] - boxes[row, 5], ZERO)
    return x * x + y * y + z * z


@inlined
def nearest(
    packed: np.ndarray, boxes: np.ndarray, point: Vector, reach: float, guess: int = -1
) -> tuple[int, Vector]:
    """The nearest triangle within `reach`, or -1, and `point` less its nearest point.

    A good `guess` of that triangle shortens the search.
    """
    leaves, depth = len(boxes) // 2, 0
    while 1 << depth < leaves:  # to shift by, since a division is slow
        depth += 1
    best, best_offset, least = -1, point, reach * reach
    if guess >= 0:
        offset = sub(point, load(packed, guess, CORNER))
        offset = _from_triangle(packed, guess, offset, dot(offset, load(packed, guess, NORMAL)))
        if dot(offset, offset) < least:
            best, best_offset, least = guess, offset, dot(offset, offset)
    node, pending = 1, 0  # a bit for each level above, set where the other child is still to be seen
    while True:
        if node < leaves:
            left, right = _box_gap(boxes, 2 * node, point), _box_gap(boxes, 2 * node + 1, point)
            if min(left, right) < least:
                node, pending = 2 * node + (right < left), 2 * pending + (max(left, right) < least)
                continue
        else:
            first = (node - leaves) * len(packed)
            for index in range(first >> depth, (first + len(packed)) >> depth):
                offset = sub(point, load(packed, index, CORNER))
                height = dot(offset, load(packed, index, NORMAL))
                if height * height < least:
                    offset = _from_triangle(packed, index, offset, height)
                    if dot(offset, offset) < least:
                        best, best_offset, least = index, offset, dot(offset, offset)
        while pending and not (pending & 1 and _box_gap(boxes, node ^ 1, point) < least):
            node, pending = node >> 1, pending >> 1
        if not pending:
            return best, best_offset
        node, pending = node ^ 1, pending ^ 1


@compiled
def offsets(packed: np.ndarray, boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each of (N, 3) float32 points less its nearest point."""
    found = np.empty_like(points)
    for i in range(len(points)):
        found[i, 0], found[i, 1], found[i, 2] = nearest(packed, boxes, load(points, i, 0), single(np.inf))[1]
    return found
