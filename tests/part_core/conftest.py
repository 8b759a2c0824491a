import numpy as np
import pytest
import trimesh

from part_core import demo
from part_core.geometry import poses
from part_core.kernels.bound import Kernels
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.shape import Shape
from part_core.target.surface import Surface


@pytest.fixture(scope="session")
def library():
    return Library.index(demo.kit())


@pytest.fixture(scope="session")
def chair():
    return demo.chair()


@pytest.fixture(scope="session")
def joined(library):
    """The demo chair as its parts' own triangles."""
    shapes = {shape.name: shape for shape in library.shapes}
    meshes = [
        trimesh.Trimesh(
            poses.apply(p.matrix[:3], shapes[p.part].vertices), shapes[p.part].faces, process=False
        )
        for p in demo.layout()
    ]
    whole = trimesh.util.concatenate(meshes)
    return Shape("joined", whole.vertices, whole.faces)


@pytest.fixture(scope="session")
def context(chair, library):
    rng = np.random.default_rng(0)
    surface = Surface.sample(chair, 0, rng)
    return SearchContext(
        surface, library, Kernels(surface.field, library.table), rng, Stock.unlimited(library)
    )


@pytest.fixture(scope="session")
def truth(context):
    names = [shape.name for shape in context.library.shapes]
    part = np.array([names.index(p.part) for p in demo.layout()])
    to_file = np.array([context.library.parts[index].to_file for index in part])
    pose = poses.compose(np.array([p.matrix[:3] for p in demo.layout()]), to_file)
    pose[:, :, 3] -= context.surface.centre
    return Candidates.of(part, pose, "truth")


@pytest.fixture(scope="session")
def nudged(context, truth):
    """The true poses, each off by about 2 degrees and 1.5% of the radius."""
    rng = np.random.default_rng(1)
    turn = poses.nearest_rotation(np.eye(3) + rng.normal(0, 0.03, (len(truth), 3, 3)))
    shift = rng.normal(0, 0.008 * context.surface.radius, (len(truth), 3))
    return Candidates.of(
        truth.part, poses.join(turn @ truth.pose[..., :3], truth.pose[..., 3] + shift), "truth"
    )
