import numpy as np
import pytest
import trimesh

from part_core import demo, gpu_test
from part_core.geometry import poses
from part_core.kernels.bound import Kernels
from part_core.library import Library
from part_core.library.stock import Stock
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
    return gpu_test.true_parts(context)


@pytest.fixture(scope="session")
def nudged(context, truth):
    return gpu_test.nudged(context, truth)
