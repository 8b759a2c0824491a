"""What the further columns of a point list mean: normals, colours, or numbers that are only kept."""

import re
from collections.abc import Callable, Mapping
from operator import neg, pos

import numpy as np

from part_core.formats.raw_mesh import COLOURS, NORMALS

UNIT = 0.02  # by which the length of a normal that was printed with few digits may be off
_TITLES = {
    **{name: re.compile(f"{name}|{name[0]}f?|colou?r_{name[0]}") for name in COLOURS},
    **{name: re.compile(f"n(ormal)?_?{name[1]}") for name in NORMALS},
}


def point_layers(values: np.ndarray, titles: Mapping[int, str], suffix: str) -> dict[str, np.ndarray]:
    """For (N, K) values of the columns with these numbers and titles. Without titles, the values tell."""
    names = [
        next((n for n, form in _TITLES.items() if form.fullmatch(title)), title) for title in titles.values()
    ]

    def name_best(
        group: tuple[str, ...], is_one: Callable[[np.ndarray], bool], rank: Callable[[int], float]
    ) -> None:
        runs = [
            at
            for at in range(len(names) - 2)
            if not any(names[at : at + 3]) and is_one(values[:, at : at + 3])
        ]
        if runs and group[0] not in names:
            at = max(runs, key=rank)
            names[at : at + 3] = group

    if suffix == ".xyzrgb":
        name_best(COLOURS, lambda _: True, neg)
    name_best(NORMALS, lambda triples: suffix == ".xyzn" or _are_normals(triples), neg)
    # An intensity may come before them, as it does in PTS, or an alpha after them.
    name_best(COLOURS, _are_bytes, pos if suffix == ".pts" else lambda at: _greyness(values[:, at : at + 3]))
    layers: dict[str, np.ndarray] = {}
    for number, name, column in zip(titles, names, values.T, strict=True):
        layers[name if name and name not in (*layers, *"xyz") else f"column_{number + 1}"] = column
    if set(COLOURS) <= set(layers):
        colours = np.column_stack([layers[name] for name in COLOURS])
        if _are_bytes(colours) and colours.max() > 1:
            layers |= zip(COLOURS, colours.astype(np.uint8).T, strict=True)
    return layers


def _are_normals(triples: np.ndarray) -> bool:
    return bool((np.abs(np.linalg.norm(triples, axis=1) - 1) < UNIT).mean() > 0.5)


def _are_bytes(triples: np.ndarray) -> bool:
    return bool((triples == np.clip(np.rint(triples), 0, 255)).all())


def _greyness(triples: np.ndarray) -> float:
    """The channels of real colours lie near each other."""
    return -float(np.ptp(triples, axis=1).mean())
