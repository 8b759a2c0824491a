import shutil
from pathlib import Path

import pytest

from part_core import Settings
from part_core.batch import resume
from part_core.storage import source


def test_only_what_changed_is_worked_again(batch):
    def tally(*options):
        status, lines, errors = batch.run(*options)
        assert (status, errors) == (0, [])
        return lines[-1].removesuffix(", 0 failed")

    batch.write(3)
    assert tally() == "3 done, 0 skipped"
    batch.write(3)  # new dates, the same bytes
    assert tally() == "0 done, 3 skipped"
    Path("out/0.remainder.ply").unlink()
    Path("out/1.json").unlink(), Path("out/1.remainder.ply").unlink()
    assert tally() == "2 done, 1 skipped"
    batch.check(3)
    assert tally("--redo") == "3 done, 0 skipped"
    assert tally("--export", "csv") == "3 done, 0 skipped"
    assert tally() == "0 done, 3 skipped"
    assert tally("--seed", "1") == "3 done, 0 skipped"
    assert tally("--seed", "1", "--export", "csv") == "3 done, 0 skipped"  # those of seed 0 have gone
    batch.stray.export("kit/stray.ply")
    assert tally("--seed", "1") == "3 done, 0 skipped"


def test_a_remainder_goes_when_nothing_is_left(batch):
    batch.write(2)
    batch.run()
    shutil.copy("kit/rock.ply", "in/0.ply")
    assert batch.run()[1][-1] == "1 done, 1 skipped, 0 failed"
    assert sorted(file.name for file in Path("out").iterdir()) == ["0.json", "1.json", "1.remainder.ply"]
    assert batch.run()[1][-1] == "0 done, 2 skipped, 0 failed"


def test_the_remainder_is_optional(batch):
    batch.write(1)
    assert batch.run("--no-remainder")[0] == 0
    assert [file.name for file in Path("out").iterdir()] == ["0.json"]
    batch.run()
    batch.check(1)


@pytest.mark.parametrize("side", ["bin", "mtl"])
def test_a_side_file_counts_as_part_of_its_target(batch, side):
    if side == "bin":
        batch.rock.export("in/a.gltf")
    else:
        Path("in/a.obj").write_text("mtllib a.mtl\n" + batch.rock.export(file_type="obj"))
        Path("in/a.mtl").write_text("newmtl stone\n")
    batch.run()
    assert "up to date" in batch.run()[1][0]
    with next(Path("in").glob(f"*.{side}")).open("ab") as file:
        file.write(b"    ")
    assert "1 placement" in batch.run()[1][0]


def test_weights_and_code_count_by_their_content(batch, monkeypatch):
    def digest(weights):
        return resume.BatchSpec.of(Path("kit"), Settings(weights=weights)).digest

    shutil.copy(source.WEIGHTS, "copy")
    before = digest("")
    assert before == digest("copy") != digest("kit/rock.ply")
    monkeypatch.setattr(source, "digest", lambda: "another version")
    assert digest("") != before
