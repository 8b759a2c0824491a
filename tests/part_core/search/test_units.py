"""A kit and a target of different sizes, and those that only seem so."""

import re
from dataclasses import replace

import numpy as np
import pytest

from part_core import InputError, Settings, Shape, assemble, demo
from part_core.errors import UnitsError
from part_core.geometry import poses
from part_core.library import Library
from part_core.progress import silent
from part_core.result import notes
from part_core.search import units
from part_core.target import strays
from tests.part_core.shapes import ODD_KIT, TABLE, box, cloud, moved, union

TRUE = sorted(p.part for p in demo.layout())


@pytest.mark.parametrize("factor", [0.013, 37])
def test_an_unknown_factor_is_solved(chair, library, factor):
    result = assemble(replace(chair, vertices=chair.vertices * factor), library, Settings(fit_units=True))
    assert result.units == pytest.approx(factor, rel=0.005)
    assert sorted(p.part for p in result.placements) == sorted(p.part for p in demo.layout())
    np.testing.assert_allclose([poses.scales(p.matrix[:3]) for p in result.placements], result.units)


@pytest.mark.parametrize(
    ("factor", "words"),
    [(1000, "1,000 times too large.*millimetres"), (1 / 25.4, "25.4 times too small.*inches")],
)
def test_other_units_are_named_and_exact_copies_fit_them(joined, library, factor, words):
    target = replace(joined, vertices=joined.vertices * factor)
    with pytest.raises(InputError, match=words):
        assemble(target, library)
    result = assemble(target, library, Settings(fit_units=True))
    assert (result.units, result.coverage) == (pytest.approx(factor), 1)
    assert all(p.is_exact for p in result.placements)


def test_a_skin_in_other_units_is_refused(chair, library):
    with pytest.raises(InputError, match=r"(99\.\d|100|101) times too large.*centimetres"):
        assemble(replace(chair, vertices=chair.vertices * 100), library)


def test_rounded_copies_are_found_in_other_units(joined, library):
    target = replace(joined, vertices=((joined.vertices @ poses.about_z(0.5) + 50) * 100).round(2))
    result = assemble(target, library, Settings(match="exact", fit_units=True))
    assert (len(result.placements), result.units) == (15, pytest.approx(100, rel=1e-3))


@pytest.mark.parametrize("form", ["loose vertex", "far triangle"])
def test_a_stray_vertex_is_no_other_unit(chair, library, form):
    vertices = np.vstack([chair.vertices, [100, 0, 0] + 0.001 * np.eye(3)])
    faces = (
        chair.faces
        if form == "loose vertex"
        else np.vstack([chair.faces, len(chair.vertices) + np.arange(3)])
    )
    result = assemble(Shape("chair", vertices, faces), library)
    assert (sorted(p.part for p in result.placements), result.notes) == (TRUE, ())


def test_a_spike_is_left_out_and_named(chair, library):
    vertices = chair.vertices.copy()
    vertices[len(vertices) // 2] = 40, 30, 20
    result = assemble(replace(chair, vertices=vertices), library)
    assert (sorted(p.part for p in result.placements), result.notes) == (TRUE, (notes.SPIKE,))


def test_a_long_plain_pole_is_no_spike(chair):
    assert not strays.spikes(union(chair, box("", [0.01, 0.01, 20], [0, 0, 10]))).any()


def test_a_scan_of_chairs_far_apart_is_in_the_right_units(joined, library):
    hall = union(*(moved(joined, offset) for offset in [(0, 0, 0), (12, 0, 0), (5, 9, 0)]))
    assert sorted(p.part for p in assemble(cloud(hall, 30_000), library).placements) == sorted(3 * TRUE)


def test_so_is_a_scan_that_is_nearly_all_ground(joined, library):
    target = cloud(union(joined, box("", [12, 12, 1e-3])), 300_000)
    assert units.check(target, library, Settings(), silent) is None


@pytest.mark.parametrize(
    ("form", "factor", "words"),
    [
        ("chair", 2, r"(1\.99|2|2\.01) times too large"),
        ("chair", 2.54, "inches"),
        ("joined", 0.5, "2 times too small"),
    ],
)
def test_a_small_factor_is_named_in_the_notes(request, library, form, factor, words):
    target = request.getfixturevalue(form)
    result = assemble(replace(target, vertices=target.vertices * factor), library)
    assert re.search(f"{words}.*Turn on fit units", result.notes[0])


@pytest.mark.parametrize(
    ("factor", "words"), [(1000, "too coarse to show one"), (0.001, "the smallest part is")]
)
def test_no_factor_is_named_for_a_kit_that_fits_at_none(chair, factor, words):
    with pytest.raises(UnitsError, match=words) as refusal:
        assemble(replace(chair, vertices=chair.vertices * factor), ODD_KIT)
    assert refusal.value.factor == 1


def test_a_large_square_of_ground_is_no_floor_tile_in_other_units(chair):
    tile = Shape("tile", [[0, 0, 0], [0.5, 0, 0], [0.5, 0.5, 0], [0, 0.5, 0]], [[0, 1, 2], [0, 2, 3]])
    target = union(chair, replace(tile, vertices=40 * tile.vertices - [10, 10, 0]))
    assert units.check(target, Library.index([*demo.kit(), tile]), Settings(), silent) is None


def test_a_kit_of_other_shapes_gets_no_hint_at_units():
    assert not any("times too" in note for note in assemble(TABLE, ODD_KIT).notes)
