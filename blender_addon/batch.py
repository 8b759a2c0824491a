"""Assemble objects of a .blend file without a window, with the add-on installed and enabled.

    blender --command assemble scene.blend --targets Chair --library Kit --output out.blend
    blender --background --python batch.py -- scene.blend --targets Chair --library Kit --output out.blend

Exit status: 0 done; 2 a wrong argument, file or name; 1 the job was refused or failed.
"""

import argparse
import sys
import traceback
from pathlib import Path
from typing import Any

import bpy

_VALUE_TYPES = {"INT": int, "FLOAT": float, "STRING": str}


def _parser(operator: Any) -> argparse.ArgumentParser:
    """The files and targets, and one option for each of the operator's properties."""
    parser = argparse.ArgumentParser(prog="assemble", description=__doc__.splitlines()[0])
    parser.add_argument("blend", type=Path, help="the .blend file to read")
    parser.add_argument("--targets", nargs="+", required=True, metavar="OBJECT", help="objects to rebuild")
    parser.add_argument("--output", type=Path, required=True, help="the .blend file to write")
    for prop in operator.get_rna_type().properties:
        if prop.identifier == "rna_type":
            continue
        how: dict[str, Any]
        if prop.type == "BOOLEAN":
            how = {"action": argparse.BooleanOptionalAction}
        elif prop.type != "ENUM":
            how = {"type": _VALUE_TYPES[prop.type]}
        elif prop.is_enum_flag:
            how = {"type": lambda text: set(text.split(",")), "metavar": ",".join(prop.enum_items.keys())}
        else:
            how = {"choices": prop.enum_items.keys()}
        option = "--" + prop.identifier.replace("_", "-")
        parser.add_argument(
            option, default=argparse.SUPPRESS, help=prop.description.replace("%", "%%"), **how
        )
    return parser


def run(arguments: list[str]) -> None:
    operators: Any = bpy.ops
    if "assemble" not in dir(operators.part):
        raise RuntimeError("the Assemble from Library add-on is not installed, or not enabled")
    parser = _parser(operators.part.assemble)
    keywords = vars(parser.parse_args(arguments))
    blend, output, names = keywords.pop("blend"), keywords.pop("output"), keywords.pop("targets")
    if not blend.is_file():
        parser.error(f"{blend}: no such file")
    if output.exists() and output.samefile(blend):
        parser.error(f"{output}: the output would replace the input")
    # As a script this file is in no package, so it finds the add-on by its operator.
    core = sys.modules[getattr(bpy.types, "PART_OT_assemble").__module__.rsplit(".", 2)[0] + ".core"]  # noqa: B009
    ledger = core.ledger.Ledger(output.parent, output.name)
    try:
        core.ledger.require_writable(output.parent)
        ledger.require_replaceable([output])
    except core.InputError as error:
        parser.error(str(error))

    bpy.ops.wm.open_mainfile(filepath=str(blend.absolute()))
    scene = bpy.context.scene
    if missing := [name for name in names if name not in scene.objects]:
        parser.error(f"{blend}: the scene {scene.name} has no object {', '.join(missing)}")
    output.parent.mkdir(parents=True, exist_ok=True)
    # An override reaches hidden targets too, and leaves the saved selection as it was.
    with bpy.context.temp_override(selected_objects=[scene.objects[name] for name in dict.fromkeys(names)]):
        operators.part.assemble(**keywords)
    bpy.context.preferences.use_preferences_save = False
    bpy.context.preferences.filepaths.save_version = 0  # a backup could replace somebody's .blend1
    with ledger.saving(output):
        bpy.ops.wm.save_as_mainfile(filepath=str(output.absolute()))
    summary = getattr(scene, "assemble_from_library").summary  # noqa: B009 - added to Scene at run time
    figures = f"coverage {summary.coverage:.1%} within {summary.tolerance:.2g}, {summary.ignored:.1%} ignored"
    print(
        f"{output}: {summary.instances} instances, {figures}, job: {summary.job}",
        *summary.notes.splitlines(),
        sep="\n",
    )


def main(arguments: list[str]) -> int:
    """Blender exits with 0 after an uncaught error, so every error becomes an exit status here."""
    try:
        run(arguments)
    except (RuntimeError, OSError) as error:  # an operator's error report arrives as RuntimeError
        print(f"error: {str(error).strip()}", file=sys.stderr)
        return 1
    except Exception:  # noqa: BLE001
        traceback.print_exc()
        return 1
    return 0


if __name__ == "__main__" and (
    status := main(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [])
):
    sys.exit(status)
