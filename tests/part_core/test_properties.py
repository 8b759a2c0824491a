"""What must not change an answer, and what must not break a kernel."""

import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from part_core import Settings, Shape, assemble, demo
from part_core.geometry import poses


@pytest.mark.parametrize(
    ("form", "seed", "unit"), [("joined", 0, 1e3), ("joined", 1, 1e-3), ("skin", 2, 25.4), ("cloud", 3, 0.01)]
)
def test_motion_units_and_order_do_not_change_the_answer(chair, joined, form, seed, unit):
    rng, source = np.random.default_rng(seed), joined if form == "joined" else chair
    motion = poses.join(Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.uniform(-1e3, 1e3, 3))
    vertices = unit * poses.apply(motion, source.vertices)
    faces = np.roll(rng.permutation(source.faces), 1, axis=1)
    target = (
        Shape("t", rng.permutation(vertices)[:20_000]) if form == "cloud" else Shape("t", vertices, faces)
    )
    kit = {
        part.name: Shape(part.name, unit * part.vertices, rng.permutation(part.faces)) for part in demo.kit()
    }
    found = assemble(target, [kit[name] for name in rng.permutation(list(kit))]).placements
    assert sorted(p.part for p in found) == sorted(p.part for p in demo.layout())
    for true in demo.layout():
        own = kit[true.part].vertices
        wanted = unit * poses.apply(poses.compose(motion, true.matrix[:3]), own / unit)
        gaps = [
            cKDTree(poses.apply(p.matrix[:3], own)).query(wanted)[0].max()
            for p in found
            if p.part == true.part
        ]
        assert min(gaps) < unit * (1e-6 if form == "joined" else 0.01)


GRID = np.argwhere(np.ones((12, 12, 1))) / 11
DEGENERATE = {
    "flat": Shape("flat", GRID[[0, 11, 132, 143]], [[0, 1, 2], [1, 3, 2]]),
    "triangle": Shape("triangle", np.eye(3), [[0, 1, 2]]),
    "needle": Shape("needle", [[0, 0, 0], [1, 0, 0], [0.5, 1e-9, 0]], [[0, 1, 2]]),
    "repeated faces": Shape("faces", np.eye(3), [[0, 1, 2]] * 40 + [[0, 0, 1]] * 5),
    "flat cloud": Shape("plane", GRID),
    "line": Shape("line", np.outer(np.arange(200) / 200, [1, 1, 0])),
    "repeated points": Shape("points", np.tile(np.eye(3)[:2], (300, 1))),
}
CONSTRAINTS = [
    {},
    {"scale": "stretch", "mirror": True, "fit_units": True},
    {"rotation": "quarter", "scale": "uniform"},
]


@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.parametrize("constraints", CONSTRAINTS, ids=["rigid", "free", "upright"])
def test_degenerate_targets_and_parts_give_a_sound_result(name, constraints):
    others = [shape for key, shape in DEGENERATE.items() if key != name]
    result = assemble(DEGENERATE[name], others, Settings(effort="fast", **constraints))
    assert 0 <= result.coverage <= 1 and 0 <= result.ignored <= 1
    assert result.placements or result.notes
    for placement in result.placements:
        assert np.isfinite(placement.matrix).all()
        assert np.linalg.svd(placement.matrix[:3, :3])[1].min() > 1e-3
        assert 0 <= placement.fit <= 1
