"""What the further columns of a point list mean: normals, colours, or numbers that are only kept."""

import re
from collections.abc import Callable, Mapping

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

    def name_first(group: tuple[str, ...], is_one: Callable[[np.ndarray], bool], step: int = 1) -> None:
        for at in range(len(names) - 2)[::step]:
            if not any(names[at : at + 3]) and is_one(values[:, at : at + 3]):
                names[at : at + 3] = group
                return

    if suffix == ".xyzrgb":
        name_first(COLOURS, lambda _: True)
    name_first(NORMALS, lambda triples: suffix == ".xyzn" or _are_normals(triples))
    if suffix != ".xyzrgb":
        name_first(COLOURS, _are_bytes, -1 if suffix == ".pts" else 1)  # PTS has an intensity before them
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
