"""A k-d tree that compiled loops can query. It is implicit: node n has children 2n and 2n + 1."""

from typing import NamedTuple

import numpy as np

from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.vectors import Vector, dot, load, sub

LEAF = 8  # points, at most
STACK = 64  # deeper than any tree


class Tree(NamedTuple):
    points: np.ndarray  # (P, 3), leaf by leaf, so that points near in the array are near in space
    axis: np.ndarray  # (leaves,) int8, and
    split: np.ndarray  # (leaves,) the plane of each inner node


def build(points: np.ndarray) -> tuple[Tree, np.ndarray]:
    """The tree, and the index in `points` of each of its points."""
    leaves = 1 << int(np.ceil(np.log2(max(len(points) / LEAF, 1))))
    tree = Tree(np.array(points, np.float64, order="C"), np.zeros(leaves, np.int8), np.zeros(leaves))
    order = np.arange(len(points), dtype=np.int32)
    _divide(tree, order)
    return tree, order


@compiled
def _divide(tree: Tree, order: np.ndarray) -> None:
    points, width = tree.points, 1
    for node in range(1, len(tree.axis)):
        width *= 1 + (node == 2 * width)
        start, stop = (node - width) * len(points) // width, (node - width + 1) * len(points) // width
        middle, widest = (2 * (node - width) + 1) * len(points) // (2 * width), -1.0
        for axis in range(3):
            low = high = points[start, axis]
            for index in range(start, stop, 1 + (stop - start) // 64):
                low, high = min(low, points[index, axis]), max(high, points[index, axis])
            if high - low > widest:
                widest, tree.axis[node] = high - low, axis
        _partition(points, order, tree.axis[node], start, stop - 1, middle)
        tree.split[node] = points[middle, tree.axis[node]]


@inlined
def _partition(points: np.ndarray, order: np.ndarray, axis: int, low: int, high: int, middle: int) -> None:
    """Quickselect: afterwards no point before `middle` lies beyond it, and none after it lies short of it."""
    while low < high:
        pivot, left, right = points[low + (high - low) * 38 // 100, axis], low, high
        while left <= right:
            while points[left, axis] < pivot:
                left += 1
            while points[right, axis] > pivot:
                right -= 1
            if left <= right:
                order[left], order[right] = order[right], order[left]
                for k in range(3):
                    points[left, k], points[right, k] = points[right, k], points[left, k]
                left, right = left + 1, right - 1
        if right < middle:
            low = left
        if middle < left:
            high = right


@inlined
def within(tree: Tree, point: Vector, reach: float, stack: np.ndarray, out: np.ndarray) -> tuple[int, int]:
    """Write the points within `reach` to `out`, as many as fit. Returns how many, and the nearest or -1."""
    leaves, total = len(tree.axis), len(tree.points)
    count, nearest, least, depth = 0, -1, np.inf, 1
    stack[0] = 1
    while depth:
        depth -= 1
        node = np.int64(stack[depth])
        while node < leaves:
            beyond = point[tree.axis[node]] - tree.split[node]
            node = 2 * node + (beyond > 0)
            if abs(beyond) <= reach:
                stack[depth] = node ^ 1
                depth += 1
        for index in range((node - leaves) * total // leaves, (node - leaves + 1) * total // leaves):
            offset = sub(load(tree.points, index, 0), point)
            squared = dot(offset, offset)
            if squared <= reach * reach:
                if squared < least:
                    nearest, least = index, squared
                if count < len(out):
                    out[count] = index
                    count += 1
    return count, nearest
