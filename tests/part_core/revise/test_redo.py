from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from part_core import demo, protocol
from part_core.assembly import Placement
from part_core.demo import blockout
from part_core.errors import UnitsError
from part_core.geometry import poses
from part_core.library import Library
from part_core.pipeline import assemble
from part_core.progress import silent
from part_core.revise.redo import complete
from part_core.settings import Settings
from part_core.shape import Shape
from tests.part_core.shapes import box, moved, union


def surface_of(placements, library):
    shapes = {shape.name: shape for shape in library.shapes}
    corners = np.concatenate([poses.apply(p.matrix[:3], shapes[p.part].triangles()) for p in placements])
    return Shape("surface", corners, np.arange(3 * len(corners)))


def keeping(placements, library, reach):
    return protocol.Kept(tuple(placements), ((surface_of(placements, library), reach),))


def test_only_the_missing_legs_of_a_skin_are_found_again(chair, library):
    kept = keeping([p for p in demo.layout() if p.part != "leg_turned"], library, 0)
    found = complete(chair, library, Settings(proposers=("geometric",)), kept, silent)
    assert Counter(p.part for p in found.placements) == {"leg_turned": 4}
    assert found.coverage > 0.98 and (found.job, found.notes) == ("rebuild", ())
    assert (found.structure.bodies, found.structure.stands) == (1, True)


def test_a_tile_beside_a_kept_one_keeps_the_face_that_they_share():
    box = trimesh.creation.box((1, 2, 3))
    library = Library.index([Shape("tile", box.vertices, box.faces)])
    row = [
        Placement("tile", trimesh.transformations.translation_matrix((x, 0, 0)), 1, "exact") for x in range(3)
    ]
    kept = keeping(row[::2], library, 1e-3)
    found = complete(surface_of(row, library), library, Settings(match="exact"), kept, silent)
    assert [(p.matrix[0, 3].round(6), round(p.fit, 6)) for p in found.placements] == [(1, 1)]
    assert (found.coverage, len(found.remainder)) == (1, 0)


def test_what_is_kept_and_what_is_asked_survive_the_job_folder(library, tmp_path):
    first = demo.layout()[0]
    kept = replace(keeping([first], library, 0.25), units=2.0)
    job = protocol.Job(
        library.shapes[:2], library.shapes[:1], Settings(), kept={1: kept}, runners_up_of=first
    )
    protocol.write_job(tmp_path, job)
    read = protocol.read_job(tmp_path)
    ((shape, reach),) = read.kept[1].surfaces
    assert (list(read.kept), reach, read.kept[1].units) == ([1], 0.25, 2)
    assert np.array_equal(shape.vertices, kept.surfaces[0][0].vertices)
    for placement in (*read.kept[1].placements, read.runners_up_of):
        assert placement.part == first.part and np.array_equal(placement.matrix, first.matrix)


def test_a_blockout_is_dressed_around_the_kept_walls_and_none_is_doubled():
    library, target, settings = (
        Library.index(blockout.kit()),
        blockout.blockout(),
        Settings(rotation="quarter"),
    )
    whole = assemble(target, library, settings).placements
    found = complete(target, library, settings, keeping(whole[::2], library, 0), silent)
    assert [(p.part, p.matrix.round(6).tolist()) for p in found.placements] == [
        (p.part, p.matrix.round(6).tolist()) for p in whole[1::2]
    ]


def test_a_scrap_whose_size_suggests_other_units_is_still_searched():
    mesh = trimesh.creation.box([0.4, 0.4, 0.05]).subdivide()
    tile = Shape("tile", mesh.vertices, mesh.faces)
    library = Library.index([tile, box("peg", [0.02, 0.04, 0.005]), box("wall", [3, 2, 0.2])])
    kept = keeping([Placement("wall", np.eye(4), 1, "exact")], library, 1e-3)
    scrap = moved(replace(tile, vertices=tile.vertices / 10), [0, 0, 1])
    with pytest.raises(UnitsError):
        assemble(scrap, library, Settings())
    found = complete(union(library.shapes[2], scrap), library, Settings(), kept, silent)
    assert found.placements and {p.part for p in found.placements} == {"peg"}
