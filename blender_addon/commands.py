"""`blender --command assemble_backend`, and `blender --command assemble`, which is the batch script."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from . import batch
from .backend import preferences
from .backend.installer.builds import BUILDS
from .backend.installer.home import python_of
from .ui import install_operators

_registered: list[Any] = []


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("assemble_backend", description="The backend of Assemble from Library")
    actions = parser.add_subparsers(dest="action", required=True)
    install = actions.add_parser("install", help="install it, or test and repair the one that is there")
    install.add_argument("--wheels", type=Path, metavar="FOLDER", help="install from here, offline")
    download = actions.add_parser("download", help="fill a folder with wheels, for machines like this one")
    download.add_argument("wheels", type=Path, metavar="FOLDER")
    for action in (install, download):
        action.add_argument("--torch", choices=BUILDS, help="the build to download; by default, as preferred")
    actions.add_parser("status", help="print its Python if it is ready; otherwise exit with 1")
    actions.add_parser("remove", help="delete it")
    return parser


def backend(arguments: list[str]) -> int:
    given, home = vars(_parser().parse_args(arguments)), preferences.home()
    if given["action"] == "status":
        print(home.fault() or python_of(home.environment))
        return 1 if home.fault() else 0
    order = preferences.install_order(bpy.context, given["action"])
    wheels = str(given["wheels"].absolute()) if given.get("wheels") else order.wheels
    order = replace(order, torch=given.get("torch") or order.torch, wheels=wheels)
    news = install_operators.start(order).wait(
        lambda news: print(f"{news.done:4.0%} {news.message}", flush=True)
    )
    if news.state != "done":
        print(f"error: {news.message}. The log is {home.log}", file=sys.stderr)
        return 1
    print(news.message)
    return 0


def register() -> None:
    for name, command in (("assemble_backend", backend), ("assemble", batch.main)):
        _registered.append(bpy.utils.register_cli_command(name, command))


def unregister() -> None:
    while _registered:
        bpy.utils.unregister_cli_command(_registered.pop())
