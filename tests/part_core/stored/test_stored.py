"""Files of each format version still open. make_samples.py adds those of a new version."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from part_core import Assembly, InputError, assembly, protocol, worker
from part_core.paper.network import weights
from part_core.progress import silent
from part_core.training.recipe import RECIPES
from part_core.training.run import CHECKPOINT, Run, resume

HERE = Path(__file__).parent


def check_rocks(result):
    assert [(p.part, p.is_exact, p.fit, p.confidence) for p in result.placements] == [
        ("rocks/grün", True, 1, 1)
    ] * 2
    offsets = sorted(p.matrix[:3, 3].tolist() for p in result.placements)
    np.testing.assert_allclose(offsets, [(5, 0, 0), (9, 0, 0)], atol=1e-6)


def test_each_current_version_has_a_sample():
    for name in (f"result-{assembly.FORMAT}.json", f"job-{protocol.FORMAT}", f"run-{weights.FORMAT}"):
        assert (HERE / name).exists()


def test_a_result_opens_and_one_of_a_later_version_is_refused():
    text = (HERE / "result-1.json").read_text()
    check_rocks(Assembly.from_json(text))
    with pytest.raises(InputError, match="result format 99"):
        Assembly.from_json(json.dumps(json.loads(text) | {"format": 99}))


def test_a_job_folder_opens_and_replays_to_its_stored_result(tmp_path):
    folder = shutil.copytree(HERE / "job-1", tmp_path / "job")
    job, stored = protocol.read_job(folder), protocol.read_result(folder, 0)
    assert (job.settings.inventory, job.settings.seed) == ({"rocks/grün": 2}, 7)
    protocol.result_path(folder, 0).unlink()
    worker.replay(folder, silent)
    for result in (stored, protocol.read_result(folder, 0)):
        check_rocks(result)
        assert result.remainder.tolist() == [len(job.targets[0].faces) - 1]


def test_a_checkpoint_resumes_with_its_optimisers():
    stored = weights.Weights.read(HERE / "run-1" / CHECKPOINT)
    began = json.loads(stored.options)
    numbers = {name: value for name, value in began.items() if isinstance(value, int | float)}
    recipe = replace(
        RECIPES["small"],
        architecture=stored.network.architecture,
        prices=replace(RECIPES["small"].prices, **began["prices"]),
        forms=tuple(began["forms"]),
        **{name: value for name, value in numbers.items() if name not in ("seed", "samples")},
    )
    _, optimisers, seen = resume(Run(HERE / "run-1", recipe))
    adam, muon = optimisers.all
    assert seen == 12 and muon.state
    assert {state["step"].item() for state in adam.state.values()} == {1}
    torch.testing.assert_close(optimisers.state(), stored.others)
