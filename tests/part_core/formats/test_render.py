import numpy as np
import pytest
import trimesh
from trimesh.transformations import rotation_matrix, scale_and_translate, translation_matrix

from part_core import Shape
from part_core.formats.render import Item, render

RED, BLUE = (220, 0, 0), (0, 0, 220)
BOX = trimesh.creation.box()
CUBE = Shape("cube", BOX.vertices, BOX.faces)
STACK = [Item(CUBE, np.eye(4), BLUE), Item(CUBE, translation_matrix((0.1, 0, 1.2)), RED)]


def pixels(items, **options):
    return np.asarray(render(items, size=96, **options)).astype(int)


def where(image, channel):
    return np.argwhere(image[..., channel] - image[..., 1] > 60)


def test_up_is_up_and_x_is_to_the_right():
    image = pixels(STACK)
    (red_row, red_column), (blue_row, blue_column) = where(image, 0).mean(0), where(image, 2).mean(0)
    assert red_row < blue_row and red_column > blue_column


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_surface_hides_the_other(order):
    image = pixels([Item(CUBE, np.eye(4), RED), Item(CUBE, scale_and_translate(0.5), BLUE)][::order])
    assert len(where(image, 0)) > 1000 and not len(where(image, 2))


@pytest.mark.parametrize(
    ("motion", "faces", "up"),
    [
        (scale_and_translate(1000, (5e6, 5e6, 0)), BOX.faces, "z"),
        (rotation_matrix(-np.pi / 2, (1, 0, 0)), BOX.faces, "y"),
        (np.eye(4), BOX.faces[:, ::-1], "z"),
    ],
    ids=["units", "up", "winding"],
)
def test_the_picture_does_not_depend_on_conventions(motion, faces, up):
    moved = [Item(Shape("cube", BOX.vertices, faces), motion @ matrix, colour) for _, matrix, colour in STACK]
    assert np.abs(pixels(moved, up=up) - pixels(STACK)).mean() < 0.1


def test_a_cloud_fills_the_outline_of_its_mesh():
    mesh = [Item(CUBE, np.eye(4), RED)]
    cloud = [Item(Shape("cloud", trimesh.sample.sample_surface(BOX, 20_000, seed=0)[0]), np.eye(4), RED)]
    assert len(where(pixels(cloud, frame=mesh), 0)) == pytest.approx(len(where(pixels(mesh), 0)), rel=0.1)


def test_what_lies_outside_the_frame_is_clipped():
    far = [Item(CUBE, translation_matrix((sign * 1e12, 0, 0)), RED) for sign in (1, -1)]
    assert not len(where(pixels(far, frame=STACK), 0))
