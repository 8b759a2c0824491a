"""What the add-on asks of the installer, and what it hears back. Each is one line of JSON."""

import json
from dataclasses import asdict, dataclass


class InstallError(Exception):
    """A step failed, or cannot be tried. The message is for the user."""


@dataclass(frozen=True)
class Order:
    action: str  # install, remove or download
    torch: str = "auto"  # a key of builds.BUILDS
    wheels: str = ""  # the folder to install from, or to download to
    is_online: bool = False

    def to_json(self) -> str:
        return json.dumps(asdict(self))


@dataclass(frozen=True)
class News:
    state: str  # running, done, failed or cancelled
    message: str = ""
    done: float = 0.0
    remark: str = ""  # why the work differs from what was announced

    def to_json(self) -> str:
        return json.dumps(asdict(self))
