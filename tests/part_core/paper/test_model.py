from dataclasses import replace

import numpy as np
import pytest
import torch

from part_core.errors import InputError
from part_core.paper.network import weights
from part_core.paper.network.architecture import SMALL
from part_core.paper.network.decoder import Layer, Target, segment
from part_core.paper.network.frame import Frame
from part_core.paper.network.heads import Heads
from part_core.paper.network.inference import Predictor, part_feature
from part_core.paper.network.inputs import Clouds, part_grids, part_lengths, part_sizes
from part_core.paper.network.model import Network
from part_core.paper.network.rotation import quaternion_of

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.fixture(scope="module")
def network():
    return weights.Weights.read(weights.SHIPPED).network


def predictor(network, parts):
    features = np.stack([part_feature(network, part.samples, part.half) for part in parts])
    samples, half = np.stack([p.samples for p in parts]), np.stack([p.half for p in parts])
    return Predictor(network, features, part_lengths(samples, half))


def predict(network, parts, context):
    points = context.surface.field.surfels[:, :3]
    return predictor(network, parts).predict(points, 1000, Frame.square(points, np.eye(3)[2]))


def test_eq_1_attends_to_queries_then_parts_then_the_target():
    layer = Layer(replace(SMALL, width=2, heads=1), 2)
    with torch.no_grad():
        for name, parameter in layer.named_parameters():
            is_mixing = name.endswith(("value.weight", "out.weight"))
            parameter.copy_(torch.eye(2) if is_mixing else 0)  # attention is even, and adds the mean
        layer.to_queries.norm.weight.fill_(1)
    queries = torch.tensor([[[1.0, -1], [3, -3]]])  # both normalise to (1, -1)
    parts, tokens = torch.tensor([[[10.0, 0], [30, 0]]]), torch.tensor([[[0.0, 100], [0, 999]]])
    found, _ = layer(queries, parts, tokens, torch.tensor([[[[0, -torch.inf]]]]), False)
    torch.testing.assert_close(found, torch.tensor([[[22.0, 98], [24, 96]]]), atol=1e-3, rtol=0)


def test_eq_2_and_4_on_a_case_worked_by_hand():
    heads = Heads(replace(SMALL, width=4, aids=False))
    heads.query_side = heads.part_side = torch.nn.Identity()
    heads.pose = torch.nn.Linear(8, 13)
    with torch.no_grad():
        heads.empty.copy_(torch.tensor([0, 0, 8.0, 0]))
        heads.pose.weight.zero_()[:3, 4:7] = torch.eye(3)  # the translation reads the parts' summary
        heads.pose.bias.copy_(torch.tensor([0, 0, 0, 3.0, 0, 0, 0, 1, 0, 0, 2, 0, 4]))  # A = diag(3, 1, 2, 4)
    query, parts = torch.tensor([[[np.log(2), 0, 0, 0]]], dtype=torch.float32), torch.eye(4)[None, :2] * 2
    logits, translation, quaternion = heads(query, parts, None, None)
    assert logits[0, 0].tolist() == pytest.approx([np.log(2), 0, 0])  # probabilities 1/2, 1/4, 1/4
    assert translation[0, 0].tolist() == pytest.approx([1, 0.5, 2])
    assert quaternion[0, 0].abs().tolist() == pytest.approx([0, 1, 0, 0])


def test_eq_3_on_a_case_worked_by_hand():
    features = torch.tensor([[[1.0, 1, 1, 1], [0, 2, 0, 0]]])
    target = Target(None, None, None, features, None, None, None)
    assert segment(torch.tensor([[[1.0, 2, 3, 4]]]), target).tolist() == [[[5, 2]]]


def test_the_a_matrix_gradient_matches_finite_differences():
    parameters = torch.randn(5, 10, dtype=torch.float64, generator=torch.Generator().manual_seed(0))

    def sign_free(parameters):
        quaternion = quaternion_of(parameters)
        return quaternion[:, None] * quaternion[:, :, None]

    assert torch.autograd.gradcheck(sign_free, parameters.requires_grad_())


@pytest.mark.parametrize("diagonal", [(0, 1, 1, 1), (0, 0, 1, 1), (0, 0, 0, 0)])
def test_gradients_stay_finite_at_tied_eigenvalues(diagonal):
    parameters = torch.zeros(10)
    parameters[[0, 4, 7, 9]] = torch.tensor(diagonal, dtype=torch.float32)
    (quaternion_of(parameters.requires_grad_()) @ torch.tensor([1.0, 2, 3, 4])).backward()
    assert parameters.grad.isfinite().all() and parameters.grad.any()


def test_a_prediction_repeats_exactly(network, library, context):
    first, second = (predict(network, library.parts, context) for _ in range(2))
    for name, array in vars(first).items():
        np.testing.assert_array_equal(array, getattr(second, name))


def test_library_order_does_not_matter(network, library, context):
    order = np.random.default_rng(0).permutation(len(library.parts))
    first, second = (
        predict(network, library.parts, context),
        predict(network, library.only(order).parts, context),
    )
    np.testing.assert_allclose(np.exp(first.retrieval[:, [*order, -1]]), np.exp(second.retrieval), atol=2e-3)
    np.testing.assert_allclose(np.exp(first.segmentation), np.exp(second.segmentation), atol=2e-3)
    np.testing.assert_allclose(first.pose[..., 3], second.pose[..., 3], atol=2e-3)


@torch.no_grad()
def test_batching_changes_nothing(network, library, context):
    table, points = library.table, context.surface.points - context.surface.points.mean(0)
    together = network.encode_parts(part_grids(table.samples, table.half, SMALL))
    np.testing.assert_allclose(together, predictor(network, library.parts).features, atol=1e-4)

    def masks(*clouds):
        inputs = Clouds.of(clouds, np.full((len(clouds), 500), 1 / 500), network.architecture)
        parts = (
            each.expand(len(clouds), -1, -1) for each in (together, part_sizes(table.samples, table.half))
        )
        return network(inputs, *parts).segmentation[-1].exp()

    torch.testing.assert_close(masks(1.7 * points, points[:900]), masks(points[:900]), atol=2e-3, rtol=0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("size", [1, 1000])
def test_any_library_size_works(network, library, context, size, device):
    one = predictor(weights.Weights.read(weights.SHIPPED).network.to(device), library.parts[:1])
    many = Predictor(one.network, *(array.repeat(size, 0) for array in (one.features, one.sizes)))
    prediction = many.predict(
        context.surface.field.surfels[:, :3], 10_000, Frame.square(context.surface.points, np.eye(3)[2])
    )
    assert prediction.retrieval.shape == (SMALL.queries, size + 1)
    np.testing.assert_allclose(np.exp(prediction.segmentation).sum(0), np.ones(10_000), atol=1e-4)


def test_weights_round_trip_with_their_architecture(tmp_path):
    network = Network(replace(SMALL, fusion=False, a_matrix=False))
    (tmp_path / "w").write_bytes(weights.encode(network, 7, {}))
    stored = weights.Weights.read(tmp_path / "w")
    assert (stored.network.architecture, stored.samples) == (network.architecture, 7)
    torch.testing.assert_close(stored.network.state_dict(), network.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "checksum"),
        (lambda data: data.replace(b'heads\\": 4', b'heads\\": 2'), "checksum"),
        (lambda data: data.replace(b'"part_core":"1"', b'"part_core":"9"'), "format"),
        (lambda data: b"", "damaged"),
    ],
)
def test_damaged_weights_are_an_error(tmp_path, damage, cause):
    (tmp_path / "w").write_bytes(damage(weights.SHIPPED.read_bytes()))
    with pytest.raises(InputError, match=cause):
        weights.Weights.read(tmp_path / "w")


def test_a_pickle_is_refused_unread(tmp_path):
    torch.save({"a": torch.ones(1)}, tmp_path / "w.pt")
    with pytest.raises(InputError, match="not a safetensors file"):
        weights.Weights.read(tmp_path / "w.pt")


def test_the_shipped_weights_are_small():
    assert weights.SHIPPED.stat().st_size <= 15e6
