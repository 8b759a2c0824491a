"""The real trainer and the real commands, for a few steps."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh
from scipy.spatial import cKDTree
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from part_core import cli
from part_core.errors import InputError
from part_core.geometry import poses
from part_core.paper.network import weights
from part_core.paper.network.inputs import to_device
from part_core.paper.network.model import Network
from part_core.training import targets, trainer, validation
from part_core.training.batch import Batch, BatchNetwork
from part_core.training.criterion import losses
from part_core.training.datasets import open_dataset
from part_core.training.generator import generate
from part_core.training.optimiser import Optimisers
from part_core.training.recipe import ABLATIONS, RECIPES
from part_core.training.run import CHECKPOINT, WEIGHTS, Run, resume, save
from part_core.training.specimen import Specimen, largest
from part_core.training.stream import Stream

TINY = replace(RECIPES["small"], batch=2, samples=6)
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def batch_of(seeds, recipe, points=2000):
    rng = np.random.default_rng(0)
    specimens = [Specimen.of(largest(generate(seed), 6, 6), "cloud", points, rng) for seed in seeds]
    return Batch.of(specimens, [], recipe.architecture, recipe.library, min(recipe.points, points), rng)


def stored(folder):
    return weights.Weights.read(folder / CHECKPOINT)


@pytest.mark.parametrize("form", targets.FORMS)
def test_a_specimens_points_lie_on_their_posed_parts(form):
    rng = np.random.default_rng(0)
    specimen = Specimen.of(generate(3), form, 4000, rng).moved(poses.join(poses.TURNS[5], np.ones(3)), 2)
    for index, (part, pose) in enumerate(zip(specimen.part, specimen.pose, strict=True)):
        local = poses.apply(poses.invert(pose), specimen.points[specimen.labels == index])
        assert (np.abs(local) < specimen.half[part] + 0.07).all()
        tree = cKDTree(specimen.samples[part])
        assert tree.query(local)[0].max() < 1.5 * tree.query(tree.data, [2])[0].max() + 0.07


def test_a_remainder_holds_whole_or_worn_instances_in_their_places():
    rng = np.random.default_rng(0)
    whole = Specimen.of(generate(3), "cloud", 10_000, rng)
    for rest in (whole.remainder(768, rng) for _ in range(20)):
        assert len(rest.points) >= 768 and set(rest.labels) - {targets.STRAY} == set(range(len(rest.part)))
        for index, (part, pose) in enumerate(zip(rest.part, rest.pose, strict=True)):
            local = poses.apply(poses.invert(pose), rest.points[rest.labels == index])
            assert (np.abs(local) < rest.half[part] + 1e-3).all()


def test_skins_hide_buried_faces_and_scans_undersides():
    boxes = [trimesh.creation.box([size] * 3).triangles for size in (1, 0.5)]
    triangles, owner, rng = (
        np.vstack(boxes).astype(np.float32),
        np.repeat([0, 1], 12),
        np.random.default_rng(0),
    )
    drawn = {form: targets.sample(triangles, owner, form, 5000, rng) for form in targets.FORMS}
    inner = {form: np.mean(labels == 1) for form, (_, labels) in drawn.items()}
    below = {
        form: np.mean((points[:, 2] < -0.49) & (np.abs(points[:, :2]).max(1) < 0.4))
        for form, (points, _) in drawn.items()
    }
    assert inner == pytest.approx({"cloud": 0.2, "skin": 0, "scan": 0}, abs=0.02)
    assert below == pytest.approx({"cloud": 0.8 * 0.64 / 6, "skin": 0.64 / 6, "scan": 0}, abs=0.015)


def test_libraries_hold_20_distinct_parts_with_fresh_distractors():
    stream = Stream([], replace(TINY, reuse=1), (0, 0), 1)
    first, second = stream[0], stream[1]
    assert all(len(set(row)) == 20 for row in first.library.tolist())
    assert not torch.equal(first.answers.samples[:, -1], second.answers.samples[:, -1])


def test_a_duplicate_of_a_true_part_is_no_distractor():
    batch = batch_of([1, 1, 2], TINY)
    own = int(batch.answers.slot[0].max()) + 1
    assert batch.library[0, own:].min() >= 2 * own


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["paper-384", "paper-768", *ABLATIONS])
def test_each_configuration_takes_a_step_that_reaches_every_weight(name, device):
    recipe = RECIPES.get(name) or TINY.ablated([name])
    network = Network(recipe.architecture).to(device)
    before, reached = network.heads.query_side[0].weight.clone(), set()
    for key, parameter in network.named_parameters():
        parameter.register_hook(
            lambda gradient, key=key: reached.add(key) if gradient.isfinite().all() else None
        )
    batch = to_device(batch_of([1], recipe, 400), device)
    assert (
        trainer.take_step(BatchNetwork(network), Optimisers(network, recipe), batch, 0)
        .total(recipe.prices)
        .isfinite()
    )
    assert reached == dict(network.named_parameters()).keys()
    assert not torch.equal(before, network.heads.query_side[0].weight)


@pytest.mark.parametrize("switches", [(), ("aids",)])
def test_bfloat16_keeps_the_losses(switches):
    """What CUDA trains with, on the CPU."""
    recipe = TINY.ablated(switches)
    model, batch = BatchNetwork(Network(recipe.architecture)), batch_of([1], recipe, 400)
    with torch.autocast("cpu", torch.bfloat16):
        output = model(batch)
    rough, exact = (
        losses(each, batch.answers, recipe.prices).total(recipe.prices) for each in (output, model(batch))
    )
    rough.backward()
    assert rough.item() == pytest.approx(exact.item(), rel=0.2)
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize(("name", "millions"), [("paper-384", 51.9), ("paper-768", 113)])
def test_the_papers_configurations_have_about_its_sizes(name, millions):
    with torch.device("meta"):
        count = sum(parameter.numel() for parameter in Network(RECIPES[name].architecture).parameters())
    assert count / 1e6 == pytest.approx(millions, rel=0.05)


def test_the_model_can_overfit_a_few_shapes():
    torch.manual_seed(0)
    recipe = replace(TINY, samples=120, batch=1, points=400, library=8, muon_rate=2e-3, rate=2e-3)
    model, batch = BatchNetwork(Network(recipe.architecture)), batch_of([1, 2, 4], recipe)
    optimisers = Optimisers(model, recipe)
    assert validation.validate(model, [batch], recipe, "cpu").smiou < 50
    for step in range(recipe.samples):
        trainer.take_step(model, optimisers, batch, step)
    figures = validation.validate(model, [batch], recipe, "cpu")
    assert figures.smiou > 85 and figures.retrieval > 90 and figures.degrees < 10


def test_a_run_cut_by_its_budget_resumes_to_the_same_weights(tmp_path):
    whole, staged = (Run(tmp_path / name, TINY) for name in ("whole", "staged"))
    assert trainer.train(whole, print) == 6
    assert trainer.train(replace(staged, minutes=1e-9), print) == 2
    assert trainer.train(staged, print) == 6
    torch.testing.assert_close(
        stored(staged.out).network.state_dict(), stored(whole.out).network.state_dict()
    )
    logs = EventAccumulator(str(whole.out / "logs")).Reload()
    assert [event.step for event in logs.Scalars("generated/smiou")] == [6]
    with pytest.raises(InputError, match="another --config"):
        trainer.train(replace(staged, recipe=TINY.ablated(["fusion"])), print)


def test_a_run_is_not_resumed_with_other_options(tmp_path):
    run = Run(tmp_path, TINY)
    save(run, *resume(run))
    with pytest.raises(InputError, match=r"began with rate 0\.003"):
        resume(replace(run, recipe=replace(TINY, rate=1.0)))
    assert resume(replace(run, recipe=replace(TINY, samples=99), minutes=1))[2] == 0


def test_weights_that_are_not_the_checkpoints_are_never_replaced(tmp_path):
    run = Run(tmp_path, TINY)
    save(run, *resume(run))
    shutil.copy(weights.SHIPPED, tmp_path / "weights.safetensors")
    with pytest.raises(InputError, match="would replace these weights"):
        resume(run)


def test_ablations_combine_in_any_order():
    assert TINY.ablated(["pose", "aids"]) == TINY.ablated(["aids", "pose"]) != TINY.ablated(["aids"])


def test_a_damaged_file_is_named_and_left_out_unless_all_are(tmp_path, caplog):
    def stream():
        made = Stream([open_dataset(str(tmp_path), "all")], replace(TINY, generated=0), (0, 0), 1)
        return pickle.loads(pickle.dumps(made))  # as a worker gets it on Windows and macOS

    (tmp_path / "bad.glb").write_bytes(b"glTF")
    with pytest.raises(InputError, match=r"bad\.glb"):
        stream()[0]
    trimesh.Scene([trimesh.creation.box(), trimesh.creation.box([3, 0.2, 0.2])]).export(tmp_path / "good.glb")
    assert len(stream()[0].library) == 2
    assert caplog.text.count("bad.glb") == 1


def test_anchors_are_picked_among_points_that_the_labels_did_not_choose():
    batch = batch_of([1, 2, 4], TINY, 10_000)
    anchors = BatchNetwork(Network(TINY.architecture))(batch).drafts[0].anchors
    assert anchors.max() < TINY.points // 2
    for labels, shares in zip(batch.answers.labels + 1, batch.answers.shares, strict=True):
        even = labels[: TINY.points // 2].bincount(minlength=8) / (TINY.points // 2)
        torch.testing.assert_close(even, labels.bincount(shares, minlength=8), atol=0.08, rtol=0)


def test_weights_without_a_checkpoint_are_not_replaced(tmp_path):
    (tmp_path / WEIGHTS).write_bytes(b"mine")
    with pytest.raises(InputError, match="would replace"):
        trainer.train(Run(tmp_path, TINY), print)
    assert (tmp_path / WEIGHTS).read_bytes() == b"mine"


def test_two_processes_fine_tune_on_a_folder(tmp_path):
    (tmp_path / "assets").mkdir()
    for seed in range(3):
        truth = generate(seed)
        meshes = [
            trimesh.Trimesh(poses.apply(pose, truth.parts[part].vertices), truth.parts[part].faces)
            for part, pose in zip(truth.part, truth.pose, strict=True)
        ]
        trimesh.Scene(meshes).export(tmp_path / f"assets/{seed}.glb")
    launch = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2 -m part_core"
    options = "train --out run --data assets --weights shipped --samples 8 --batch 2"
    options += " --rate 0.01 --workers 1 --device cpu"
    command = [sys.executable, *launch.split(), *options.split()]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=400, env=os.environ | {"OMP_NUM_THREADS": "1"})
    tuned, shipped = stored(tmp_path / "run"), weights.Weights.read(weights.SHIPPED)
    assert tuned.samples == 8 and tuned.others["0.0.step"] == 2  # 2 steps of 2 samples in 2 processes
    assert tuned.digest != shipped.digest
    torch.testing.assert_close(tuned.network.state_dict(), shipped.network.state_dict(), atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("options", "least_pa"),
    [
        ("--library-size 20", 60),
        ("--library-size 0 --method paper --optimiser none", 20),
        ("--library-size 0 --pca", 20),
    ],
)
def test_evaluate_prints_every_figure_and_draws(tmp_path, options, least_pa):
    arguments = ["evaluate", "--limit", "2", "--figures", str(tmp_path), *options.split()]
    line = CliRunner().invoke(cli.app, arguments, catch_exceptions=False).stdout
    figures = {name: float(value) for name, value in re.findall(r"[:,] ([\w ]+) ([\d.]+)", line)}
    assert figures.keys() == {
        "shapes",
        "SCD",
        "part SCD",
        "PA",
        "CA",
        "SR",
        "SmIoU",
        "network SmIoU",
        "seconds",
    }
    assert figures["PA"] >= least_pa and figures["network SmIoU"] > 20
    assert len(list(tmp_path.glob("*.png"))) == 2
    (tmp_path / "attention-0-0001.png").write_text("painted over")
    with pytest.raises(InputError, match=r"0001\.png: this file has changed"):
        CliRunner().invoke(cli.app, arguments, catch_exceptions=False)
