"""The installer's process. It prints News, and stops when its input closes, as when Blender dies."""

import json
import os
import sys
import threading
import traceback
from pathlib import Path
from typing import BinaryIO

from .home import Home
from .messages import InstallError, News, Order
from .programs import CancelledError, Programs
from .steps import Steps


def main(user_folder: str, order: str) -> None:
    home = Home(Path(user_folder))
    with (home.user_folder / "install.lock").open("wb") as lock:
        if _take(lock):
            _tell(_outcome(home, Order(**json.loads(order))))
        else:
            _tell(News("failed", "Another Blender is installing or removing the backend"))


def _outcome(home: Home, order: Order) -> News:
    home.log.write_text(f"{order}\nPython {sys.version}\n", encoding="utf-8")
    programs = Programs(home.log, _end_of_input())
    steps = Steps(home, order, programs, _tell)
    actions = {"install": steps.install, "remove": steps.remove, "download": steps.download}
    try:
        return News("done", actions[order.action](), 1.0)
    except (CancelledError, KeyboardInterrupt):
        return News("cancelled", "Cancelled")
    except (InstallError, OSError) as error:
        programs.note(traceback.format_exc())
        return News("failed", str(error))


def _tell(news: News) -> None:
    print(news.to_json(), flush=True)


def _take(lock: BinaryIO) -> bool:
    """The system lets go of this lock however the process ends."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:  # a network drive without locks
        pass
    return True


def _end_of_input() -> threading.Event:
    """Read off descriptor 0: on Windows, a read that waits there blocks the loading of DLLs."""
    ended, descriptor = threading.Event(), os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)

    def wait() -> None:
        os.read(descriptor, 1)
        ended.set()

    threading.Thread(target=wait, daemon=True).start()
    return ended
