from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from part_core.paper.network.architecture import SMALL
from part_core.paper.network.curves import CURVES, codes
from part_core.paper.network.frame import Frame
from part_core.paper.network.grids import Grids
from part_core.paper.network.links import Links

CELLS = np.array(list(product(range(8), repeat=3)))


@pytest.mark.parametrize("curve", range(CURVES))
def test_a_curve_visits_each_cell_once_and_each_parent_in_one_run(curve):
    code = codes(CELLS, curve, 3)
    assert sorted(code) == list(range(512))
    assert (code >> 3 == codes(CELLS >> 1, curve, 2)).all()


@pytest.mark.parametrize("curve", [1, 3])
def test_a_hilbert_curve_steps_from_neighbour_to_neighbour(curve):
    path = CELLS[np.argsort(codes(CELLS, curve, 3))]
    assert (np.abs(np.diff(path, axis=0)).sum(1) == 1).all()


def test_z_order_interleaves_bits():
    assert [codes(np.array([[0b10, 0b01, 0b11]]), curve, 2)[0] for curve in (0, 2)] == [0b101011, 0b011101]


def test_links_sum_rows_and_have_the_right_gradient():
    links = Links.between(np.array([2, 0, 0]), np.array([1, 1, 0]), 3, 2)
    features = torch.tensor([[1.0], [10.0]], dtype=torch.float64, requires_grad=True)
    assert links(features).tolist() == [[11], [0], [10]]
    assert torch.autograd.gradcheck(links, features)


@pytest.mark.parametrize("full_kernel", [True, False])
def test_the_taps_gradient_is_their_transpose(full_kernel):
    clouds = np.random.default_rng(0).uniform(-0.12, 0.12, (2, 12, 3))
    taps = Grids.of(list(clouds), replace(SMALL.target, full_kernel=full_kernel)).levels[0].taps
    matrix = taps(torch.eye(len(taps.back_starts) - 1))
    assert torch.equal(taps.reversed()(torch.eye(len(matrix))), matrix.T)


def test_the_full_kernel_is_a_dense_convolution_on_occupied_cells():
    rng, backbone = np.random.default_rng(0), replace(SMALL.target, full_kernel=True)
    cells = rng.permutation(CELLS)[:200]
    features, kernel = torch.randn(200, 1), torch.randn(27)
    level = Grids.of([cells * backbone.cell] * 2, backbone).levels[0]  # twice: clouds must not mix
    dense = torch.zeros(1, 1, 8, 8, 8)
    dense[(0, 0, *cells.T)] = features[:, 0]
    expected = torch.nn.functional.conv3d(dense, kernel.view(1, 1, 3, 3, 3), padding=1)[(0, 0, *cells.T)]
    found = level.taps(torch.cat([features, 0 * features])).view(400, 27) @ kernel
    torch.testing.assert_close(found, torch.cat([expected, 0 * expected]))


@pytest.mark.parametrize("up", ["y", "z"])
def test_a_box_at_any_heading_is_seen_upright_and_square(up):
    rng = np.random.default_rng(0)
    points = rng.uniform(-1, 1, (5000, 3))
    points = points / np.abs(points).max(1, keepdims=True) * [3, 2, 1]
    turn = np.exp(1j * 0.5) * (points[:, 0] + 1j * points[:, 1])
    given = np.column_stack(
        [turn.real, turn.imag, points[:, 2]] if up == "z" else [turn.real, points[:, 2], -turn.imag]
    )
    frame, radius = Frame.square(given + 7, np.eye(3)["xyz".index(up)])
    np.testing.assert_allclose((given + 7) @ frame[:, :3].T + frame[:, 3], points, atol=0.03)
    assert radius == pytest.approx(14**0.5, rel=0.02)
