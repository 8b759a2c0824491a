"""The real hy3dgen, rembg and download clients, with tiny models from a local server. See docs/photos.md."""

import functools
import hashlib
import http.server
import os
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from part_core import Settings
from part_core.photo import models
from part_core.photo.inputs import Setup, read_photo
from part_core.photo.lifter import Lifter
from tests.part_core.photo.stand_in import picture

PYTHON = os.environ.get("PART_CORE_TEST_PHOTO_PYTHON", "")
pytestmark = pytest.mark.skipif(not PYTHON, reason="PART_CORE_TEST_PHOTO_PYTHON names no photo environment")


class Hub(http.server.SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
        super().end_headers()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    served = tmp_path / "hub/tencent/Hunyuan3D-2/resolve/main"
    subprocess.run(
        [PYTHON, "-I", Path(__file__).with_name("tiny_models.py"), served], check=True, timeout=300
    )
    checksum = hashlib.md5((served / "u2net.onnx").read_bytes()).hexdigest()
    with http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(Hub, directory=tmp_path / "hub")
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(models, "REMOVER_URL", f"{address}/tencent/Hunyuan3D-2/resolve/main/u2net.onnx")
        monkeypatch.setattr(models, "REMOVER_HASH", f"md5:{checksum}")
        yield
        server.shutdown()


def test_the_real_packages_download_cut_out_and_lift(hub, tmp_path, monkeypatch):
    snap = read_photo(picture(tmp_path / "snap.jpg", background="white"))
    cut = read_photo(picture(tmp_path / "cut.png", "red"))
    setup, steps = Setup(PYTHON, str(tmp_path / "weights"), may_download=True), {}
    with closing(Lifter(setup, Settings(effort="fast", device="cpu"))) as lifter:
        first, other = lifter.lift(snap, steps.__setitem__), lifter.lift(cut)
        monkeypatch.setenv("PART_CORE_CACHE", str(tmp_path / "another cache"))
        again = lifter.lift(snap)
    assert (steps["Removing the background"], steps["Lifting the photo"], steps["Meshing"]) == (0, 0.6, 1)
    assert len(first.faces) > 1000 and 0.9 < np.abs(first.vertices).max() < 1.02
    assert np.array_equal(first.vertices, again.vertices)
    assert not np.array_equal(first.vertices, other.vertices)
