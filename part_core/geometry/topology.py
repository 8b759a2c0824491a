"""Which faces of a mesh meet."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from part_core.geometry.compiled import compiled


def welded(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct positions that the faces use, and the faces as int32 indices into them."""
    first, faces = _weld((vertices + 0.0).view(np.uint64), faces)  # adding zero makes -0.0 into 0.0
    return vertices[first], faces


@compiled
def _weld(bits: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    power = int(np.log2(len(bits))) + 2
    table, number = np.full(1 << power, -1, np.int32), np.full(len(bits), -1, np.int32)
    first, out, count = np.empty(len(bits), np.int32), np.empty(faces.shape, np.int32), 0
    for face in range(len(faces)):
        for corner in range(3):
            vertex = faces[face, corner]
            if number[vertex] < 0:
                key = np.uint64(0)
                for axis in range(3):
                    key = (key ^ (key >> np.uint64(29)) ^ bits[vertex, axis]) * np.uint64(0x9E3779B97F4A7C15)
                slot = np.int64(key >> np.uint64(64 - power))
                while table[slot] >= 0:
                    other, differs = first[table[slot]], False
                    for axis in range(3):
                        differs |= bits[other, axis] != bits[vertex, axis]
                    if not differs:
                        break
                    slot = (slot + 1) & (len(table) - 1)
                if table[slot] < 0:
                    table[slot], first[count] = count, vertex
                    count += 1
                number[vertex] = table[slot]
            out[face, corner] = number[vertex]
    return first[:count], out


@compiled
def incidence(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`(start, around)`: the rows that hold the value v, of `count`, are around[start[v] : start[v + 1]]."""
    start = np.zeros(count + 2, np.int64)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            start[rows[row, column] + 2] += 1
    for value in range(count):
        start[value + 2] += start[value + 1]
    around = np.empty(rows.size, np.int32)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            around[start[rows[row, column] + 1]] = row
            start[rows[row, column] + 1] += 1
    return start[:-1], around


def is_proper(faces: np.ndarray) -> np.ndarray:
    """Whether each face has three different corners."""
    return (faces[:, 0] != faces[:, 1]) & (faces[:, 1] != faces[:, 2]) & (faces[:, 2] != faces[:, 0])


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A label for each of `count` things, equal for those that the links from `first` to `second` join."""
    graph = coo_matrix((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def islands(faces: np.ndarray) -> np.ndarray:
    """A label for each face, equal for those that shared vertices join."""
    return components(faces.max() + 1, faces[:, :2].ravel(), faces[:, 1:].ravel())[faces[:, 0]]


def is_manifold(faces: np.ndarray) -> bool:
    """Whether no edge has more than two faces."""
    ends = np.roll(faces, 1, axis=1)
    edges = np.sort(np.minimum(faces, ends).astype(np.int64) << 32 | np.maximum(faces, ends), axis=None)
    return not (edges[2:] == edges[:-2]).any()
