"""`part-core doctor`. The install tests run its whole self-test."""

import re
import sys
import tomllib

import pytest
import scipy

from build_addon import ROOT
from part_core import cli, doctor, pipeline
from part_core.assembly import Assembly
from part_core.kernels import card, verdict
from part_core.kernels.verdict import Verdict
from part_core.progress import silent
from part_core.settings import Settings


@pytest.fixture
def run(monkeypatch, capsys):
    """The exit status, and each check's state and text."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["part-core", "doctor", *map(str, arguments)])
        status = cli.execute()
        lines = re.findall(r"^(\w+) +([\w-]+): (.*)", capsys.readouterr().out, re.MULTILINE)
        return status, {name: f"{state} {text}" for state, name, text in lines}

    return run


def test_a_sound_install_passes(run):
    status, found = run("--quick", "--device", "cpu")
    assert status == 0
    assert [text.split()[0] for text in found.values()] == ["ok"] * 4 + ["skipped"]
    assert f"scipy {scipy.__version__}" in found["versions"]
    assert found["device"] == "ok CPU"


def test_missing_and_old_packages_are_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "threadpoolctl", None)
    monkeypatch.setattr(scipy, "__version__", "1.9.3")
    status, found = run()
    assert status == 1
    assert found["versions"].startswith("failed scipy: 1.9.3 is older than 1.13; threadpoolctl: ")
    assert found["self-test"] == "skipped another check failed"


def test_damaged_weights_fail(run, tmp_path):
    (tmp_path / "w").write_text("half a file")
    status, found = run("--weights", tmp_path / "w")
    assert status == 1
    assert "the weights are damaged" in found["weights"]


def test_broken_cuda_is_a_warning_unless_it_is_demanded(run, monkeypatch):
    monkeypatch.setattr(card, "first", lambda: card.Card("A card", (8, 6), ""))
    monkeypatch.setattr(verdict, "remembered", lambda: None)
    monkeypatch.setattr(verdict, "renewed", lambda _: Verdict("the driver is too old"))
    status, found = run("--quick")
    assert (status, found["device"]) == (0, "warning CPU (the driver is too old)")
    assert run("--device", "cuda")[0] == 1
    assert run("--device", "tpu") == (2, {})


def test_the_doctor_tests_a_cuda_card_afresh_unless_it_is_quick(monkeypatch):
    monkeypatch.setattr(card, "first", lambda: card.Card("A card", (8, 6), ""))
    monkeypatch.setattr(verdict, "remembered", lambda: Verdict(speedup=0.5))
    monkeypatch.setattr(verdict, "renewed", lambda _: Verdict(speedup=2))
    monkeypatch.setattr(pipeline, "assemble", lambda *_: Assembly((), 0.5))
    assert [dict(doctor.examine(Settings(), silent, quick))["device"].text for quick in (True, False)] == [
        "CPU (A card is 0.50 times as fast)",
        "CUDA on A card, 2.00 times as fast as the CPU",
    ]


def test_a_cache_that_cannot_be_written_is_a_warning(run, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PART_CORE_CACHE", str(tmp_path / "file"))
    status, found = run("--quick")
    assert status == 0
    assert found["cache"].startswith(f"warning {tmp_path / 'file'}: ")


def test_a_wrong_result_fails_the_self_test(run, monkeypatch):
    monkeypatch.setattr(pipeline, "assemble", lambda *_: Assembly((), 0.5))
    status, found = run()
    assert (status, found["self-test"]) == (1, "failed only 50% of the chair is covered, as joined parts")


def test_the_oldest_versions_are_those_of_the_project():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    checked = {
        f"{name.replace('PIL', 'pillow').replace('_', '-')}>={version}"
        for name, version in doctor.OLDEST.items()
    }
    assert checked <= set(declared)
    assert {line.partition(">")[0] for line in set(declared) - checked} == {"rich", "tensorboard", "typer"}
