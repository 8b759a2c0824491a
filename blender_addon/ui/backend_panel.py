"""How the backend stands and what to press: briefly in the sidebar, and in full in Preferences."""

import os

from bpy.types import Context, UILayout

from ..backend import environment, preferences
from ..backend.installer import builds
from ..backend.job import session
from ..core import InputError
from . import install_operators
from .install_operators import CancelInstall, Install, Remove, Repair
from .widgets import draw_text


def draw_backend(layout: UILayout, context: Context) -> bool:
    """Whether a job can start. If not, this has drawn what to press."""
    if install_operators.running():
        _draw_progress(layout, context)
        return False
    if existing := preferences.existing_python(context):
        if not (fault := _fault_of(existing)):
            return True
        draw_text(layout, context, fault)
    elif preferences.home().fault():
        _draw_offer(layout, context)
    else:
        return True
    show = layout.operator("preferences.addon_show", text="Preferences", icon="PREFERENCES")
    show.module = preferences.PACKAGE
    return False


def draw_preferences(layout: UILayout, context: Context) -> None:
    stored, home = preferences.of(context), preferences.home()
    if install_operators.running():
        _draw_progress(layout, context)
    elif home.fault():
        _draw_offer(layout, context)
    elif record := home.record():
        layout.label(
            text=f"The backend is ready, and takes {builds.gigabytes(record.size)}", icon="CHECKMARK"
        )
        draw_text(layout, context, record.summary)
        _draw_failure(layout, context)
    row = layout.row()
    if not install_operators.running() and home.folder.exists():
        if not home.fault():
            row.operator(Repair.bl_idname, icon="FILE_REFRESH")
        row.operator(Remove.bl_idname, icon="TRASH")
    for label, log in (("Install Log", home.log), ("Worker Log", session.worker and session.worker.log)):
        if log and log.exists():
            row.operator("wm.path_open", text=label, icon="TEXT").filepath = str(log)
    choices = layout.column()
    choices.enabled = not install_operators.running()
    for name in ("torch", "wheels", "python"):
        choices.prop(stored, name)
    if override := os.environ.get(environment.VARIABLE):
        layout.label(text=f"{environment.VARIABLE} overrides these: {override}", icon="INFO")
    if (existing := preferences.existing_python(context)) and (fault := _fault_of(existing)):
        draw_text(layout, context, fault)


def _fault_of(python: str) -> str:
    try:
        environment.find_interpreter(python)
    except InputError as error:
        return str(error)
    return ""


def _draw_progress(layout: UILayout, context: Context) -> None:
    installation = install_operators.running()
    row = layout.row()
    row.scale_y = 1.5
    row.progress(factor=installation.news.done, text=installation.news.message)
    if installation.order.action != "remove":
        layout.operator(CancelInstall.bl_idname, icon="CANCEL")
    if installation.news.remark:
        draw_text(layout, context, installation.news.remark)


def _draw_offer(layout: UILayout, context: Context) -> None:
    home, order = preferences.home(), preferences.install_order(context, "install")
    is_new = not home.folder.exists()
    size = builds.gigabytes(builds.expected_bytes(builds.resolve(order.torch)))
    source = "It comes from the wheels folder." if order.wheels else f"It takes about {size} on disk."
    draw_text(layout, context, f"{home.fault()}. {source if is_new else 'Press Repair.'}")
    button = layout.row()
    button.scale_y = 1.5
    button.operator((Install if is_new else Repair).bl_idname, icon="IMPORT" if is_new else "FILE_REFRESH")
    if not (order.is_online or order.wheels):
        draw_text(layout, context, "Downloading needs online access.")
        layout.prop(context.preferences.system, "use_online_access", text="Allow Online Access")
    _draw_failure(layout, context)


def _draw_failure(layout: UILayout, context: Context) -> None:
    if (latest := install_operators.latest) and latest.news.state == "failed":
        box = layout.box()
        box.alert = True
        draw_text(box, context, latest.news.message)
