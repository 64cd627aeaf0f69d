"""Reads the scene for an export. If only lamps were edited since the last one, only those are read again.

Blender reports each edit of what the viewport evaluates. The last capture is kept only while that is all that the
render evaluates too, and it is dropped at the first report of anything but a lamp.
"""

import contextlib
import functools
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import bpy
from msgspec.structs import replace

from ...renderer.core.diagnostics import Diagnostic
from ...renderer.scene.pruning import pruned
from ...renderer.scene.scene import Scene
from ..capture.context import Capture
from ..capture.lights import add_light
from ..capture.linking import LinkSets
from ..capture.placements import Placement
from ..capture.power import sync_lamps
from ..capture.quiet import unwatched
from ..capture.render_depsgraph import Rendered, read_as_rendered
from ..capture.sync import SceneSync, Snapshot
from ..capture.unsupported import report_unsupported
from .cast import Cast, Options
from .liveliness import is_animated, moves_by_itself
from .selection import only_objects, only_rendered_cameras
from .textures import DeferredImages


class Captured(NamedTuple):
    """The whole scene, and the cast of the part that is exported."""

    snapshot: Snapshot
    cast: Cast
    images: DeferredImages
    messages: list[Diagnostic]


class _Kept(NamedTuple):
    captured: Captured
    # What it depends on that Blender does not report.
    conditions: tuple
    # The full names of the lamps' objects that were edited since.
    edited: set[str]


_kept: list[_Kept] = []


def capture_for_export(context: bpy.types.Context, chosen: set[str] | None, options: Options) -> Captured:
    sync_lamps()
    depsgraph, conditions = context.evaluated_depsgraph_get(), _conditions(context, chosen, options)
    last = _kept.pop() if _kept else None
    # Blender does not report what a script writes with `foreach_set`. So with no edit at all, all is read again.
    captured = last and last.edited and last.conditions == conditions and _with_edited_lamps(last, depsgraph)
    watched = True
    if not captured:
        captured, used = read_as_rendered(context, functools.partial(_capture, chosen=chosen, options=options))
        with unwatched():
            captured.cast.play_stashed_actions()
        watched = used <= _evaluated(context.evaluated_depsgraph_get())
    if watched and not options.custom_properties and not any(image.is_dirty for image in bpy.data.images):
        _kept.append(_Kept(captured, conditions, set()))
    return captured


def _evaluated(depsgraph: bpy.types.Depsgraph) -> set[int]:
    return {block.original.session_uid for block in depsgraph.ids}


def _capture(rendered: Rendered, chosen: set[str] | None, options: Options) -> tuple[Captured, set[int]]:
    capture = SceneSync(whole=True, images=(images := DeferredImages())).capture(rendered.depsgraph)
    scene, settings = SceneSync.read(capture)
    _note_settings(capture)
    scene, used = only_rendered_cameras(scene, rendered.depsgraph), _evaluated(rendered.depsgraph) - rendered.own
    # Blender evaluates the shapes of bones for a render, though it draws none.
    bones = (bone for obj in bpy.data.objects if obj.pose for bone in obj.pose.bones)
    drawn = {name for item in scene.instances.values() for name in item.lineage}
    used -= {shape.session_uid for bone in bones if (shape := bone.custom_shape) and shape.name_full not in drawn}
    cast = Cast(rendered, capture, pruned(only_objects(scene, chosen), settings), chosen, options)
    return Captured(Snapshot(scene, settings), cast, images, list(capture.messages)), used


def _conditions(context: bpy.types.Context, *choices: Any) -> tuple:
    scene, texts = context.scene, [hash(text.as_string()) for text in bpy.data.texts]
    images = [(image.session_uid, image.is_dirty, _stamp(image)) for image in bpy.data.images]
    return scene.session_uid, context.view_layer.name, scene.frame_current_final, texts, images, *choices


def _stamp(image: Any) -> int | None:
    if image.packed_file:
        return zlib.crc32(image.packed_file.data)
    with contextlib.suppress(OSError, ValueError):
        return Path(bpy.path.abspath(image.filepath, library=image.library)).stat().st_mtime_ns
    return None


def _with_edited_lamps(last: _Kept, depsgraph: bpy.types.Depsgraph) -> Captured | None:
    """None if an edit may have changed more than the lamp itself."""
    (scene, settings), cast, images, messages = last.captured
    capture, found = Capture(depsgraph, images, whole=True), Scene(profiles=dict(scene.profiles))
    objects: list[Any] = [obj for obj in bpy.data.objects if obj.name_full in last.edited]
    for obj in objects:
        member = cast.members.get(obj.name_full)
        if not member or obj.hide_render or not obj.visible_get() or moves_by_itself(obj) or is_animated(obj.data):
            return None
        if getattr(obj.parent, "name_full", None) != member.parent or obj.name_full in cast.timeline.tracks:
            return None
        add_light(capture, Placement.alone(obj.evaluated_get(depsgraph)), found, LinkSets())
    if found.lights.keys() != last.edited or not last.edited <= scene.lights.keys():
        return None
    for key, light in found.lights.items():
        old = scene.lights[key]
        if (light.receiver_set, light.blocker_sets, light.cookie) != (old.receiver_set, old.blocker_sets, old.cookie):
            return None
    report_unsupported(capture)
    names = {name for obj in objects for name in (obj.name, obj.data.name)}
    if capture.messages.keys() - set(messages) or names & {message.subject for message in messages}:
        return None
    if any(light.lineage[1:] and light.lineage[0] in last.edited for light in scene.lights.values()):
        return None
    scene = replace(scene, lights=scene.lights | found.lights, profiles=found.profiles)
    return last.captured._replace(snapshot=Snapshot(scene, settings))


def _watch(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if not _kept or depsgraph.mode != "VIEWPORT":
        return
    for block in (update.id.original for update in depsgraph.updates):
        if isinstance(block, bpy.types.NodeTree):
            block = next((lamp for lamp in bpy.data.lights if lamp.node_tree == block), block)
        if isinstance(block, bpy.types.Object) and block.type == "LIGHT":
            _kept[0].edited.add(block.name_full)
        # Blender reports a lamp's objects along with it.
        elif not isinstance(block, bpy.types.Light):
            _forget()
            return


def _forget(*_: Any) -> None:
    _kept.clear()


def _note_settings(capture: Capture) -> None:
    layer = capture.depsgraph.view_layer
    if capture.scene.render.use_motion_blur:
        capture.say(Diagnostic("note", "", "Motion blur is not exported."))
    if not layer.use:
        text = f"The active view layer, '{layer.name}', is exported although F12 does not render it."
        capture.say(Diagnostic("note", layer.name, text))


# Going to a frame may fill a simulation's cache, and takes in edits that are then never reported.
HANDLERS = {"depsgraph_update_post": _watch} | dict.fromkeys(
    ("frame_change_pre", "load_pre", "undo_pre", "redo_pre"), _forget
)
