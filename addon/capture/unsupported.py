"""Names those of Blender's settings that would change Cycles' or EEVEE's picture, and that Footcandle does not draw.

tests/in_blender/test_blender_settings.py holds each of Blender's properties to being here, honoured, or of no effect.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...renderer.core.diagnostics import Diagnostic
from ..properties.declared import ours
from .color_space import wide_working_space
from .context import Capture


class Unsupported(NamedTuple):
    # What Footcandle does instead, and the remedy if there is one.
    consequence: str
    # Given the owner and the scene: whether a value other than the default changes the picture.
    matters: Callable[[Any, Any], Any] = lambda _owner, _scene: True


def _few_bounces(name: str) -> Unsupported:
    """Cycles' picture hardly changes beyond the first few."""
    return Unsupported(
        "Light bounces as Footcandle's Indirect Light panel says",
        lambda scene, _: getattr(scene.cycles, name) < 2 and ours(scene).indirect == "auto",
    )


def _passes_are_used(_layer: Any, scene: Any) -> bool:
    tree = scene.compositing_node_group if bpy.app.version >= (5, 0) else scene.use_nodes and scene.node_tree
    return bool(tree and scene.render.use_compositing) or "MULTILAYER" in scene.render.image_settings.file_format


def _is_surface(obj: Any, _scene: Any) -> bool:
    return obj.type in ("MESH", "CURVE", "SURFACE", "META", "FONT", "CURVES", "POINTCLOUD") or obj.is_instancer


def _is_surface_or_lamp(obj: Any, scene: Any) -> bool:
    return obj.type == "LIGHT" or _is_surface(obj, scene)


_PASSES = """z vector position normal uv mist object_index material_index shadow ambient_occlusion emit environment
diffuse_direct diffuse_indirect diffuse_color glossy_direct glossy_indirect glossy_color transmission_direct
transmission_indirect transmission_color subsurface_direct subsurface_indirect subsurface_color cryptomatte_object
cryptomatte_material cryptomatte_asset grease_pencil"""
_CYCLES_PASSES = "volume_direct volume_indirect volume_scatter volume_transmit volume_majorant shadow_catcher"
_NO_PASS = Unsupported("That pass is not made. Use those under View Layer > Footcandle Passes", _passes_are_used)
_CULLED = Unsupported("Nothing is culled", lambda scene, _: scene.render.use_simplify)
_TERMINATOR = Unsupported("Its shadow's edge is not shifted", _is_surface)

# By the kind of owner, and the property's path from it.
UNSUPPORTED: dict[str, dict[str, Unsupported]] = {
    "Scene": {
        "render.use_freestyle": Unsupported("No lines are drawn. For outlines, use Footcandle's cel style"),
        "cycles.film_transparent_glass": Unsupported("Glass stays opaque", lambda s, _: s.render.film_transparent),
        "cycles.sample_clamp_direct": Unsupported("Light is not clamped"),
        "cycles.use_fast_gi": Unsupported("Bounced light is computed in full"),
        "cycles.use_camera_cull": _CULLED,
        "cycles.use_distance_cull": _CULLED,
        "cycles.rolling_shutter_type": Unsupported("The shutter is global", lambda s, _: s.render.use_motion_blur),
    }
    | {f"cycles.{kind}_bounces": _few_bounces(f"{kind}_bounces") for kind in ("max", "diffuse", "glossy")},
    "View layer": {f"use_pass_{name}": _NO_PASS for name in _PASSES.split()}
    | {f"cycles.use_pass_{name}": _NO_PASS for name in _CYCLES_PASSES.split()},
    "Object": {
        "visible_volume_scatter": Unsupported("It lights and shades fog", _is_surface_or_lamp),
        "visible_raycast": Unsupported("Raycast nodes hit it", _is_surface),
        "shadow_terminator_normal_offset": _TERMINATOR,
        "shadow_terminator_shading_offset": _TERMINATOR,
        "cycles.shadow_terminator_offset": _TERMINATOR,
        "cycles.use_adaptive_subdivision": Unsupported(
            "It has its modifier's Render levels", lambda _, scene: scene.cycles.feature_set == "EXPERIMENTAL"
        ),
    },
    "Lamp": {
        "volume_factor": Unsupported("It lights fog in full"),
        "use_square": Unsupported("Its cone is round, as in Cycles. For a square, give it a cookie"),
        "cycles.max_bounces": Unsupported(
            "Its light bounces like any other", lambda own, _: own.cycles.max_bounces < 2
        ),
    },
    "Camera": {
        "stereo.use_spherical_stereo": Unsupported("Each eye has one position", lambda _, s: s.render.use_multiview),
    },
    "World": {
        "cycles_visibility.transmission": Unsupported("It shows through glass"),
        "cycles_visibility.scatter": Unsupported("It lights fog"),
        "cycles.use_shadows": Unsupported("Its light casts shadows"),
        "cycles.max_bounces": Unsupported("Its light bounces like any other", lambda w, _: w.cycles.max_bounces < 2),
    },
}


def _default(definition: Any) -> Any:
    # Blender 4 declares them off, though a new object has them on.
    return True if definition.identifier.startswith("visible_") else definition.default


def _changed(owner: Any, path: str) -> Any:
    """The property's definition, if this Blender has it and it is not at its default."""
    *groups, name = path.split(".")
    group = functools.reduce(lambda inner, step: getattr(inner, step, None), groups, owner)
    definition = group and group.bl_rna.properties.get(name)
    return definition if definition and getattr(group, name) != _default(definition) else None


def _unusual_objects(depsgraph: bpy.types.Depsgraph) -> list[Any]:
    """Those that may have something to report. Asking each of many thousand objects in Python would take too long."""
    objects: Any = bpy.data.objects
    known = bpy.types.Object.bl_rna.properties
    unusual, values = np.zeros(len(objects), bool), np.empty(len(objects), np.float32)
    for name in UNSUPPORTED["Object"].keys() & set(known.keys()):
        objects.foreach_get(name, values)
        unusual |= values != _default(known[name])
    flags = zip(objects, unusual.tolist(), strict=True)
    chosen = (obj for obj, flagged in flags if flagged or (obj.is_property_set("cycles") and obj.cycles.keys()))
    return [obj for obj in chosen if not obj.hide_render and obj.evaluated_get(depsgraph).is_evaluated]


def report_unsupported(capture: Capture) -> None:
    """One message for each setting, however many objects or lamps have it."""
    scene, depsgraph = capture.scene.original, capture.depsgraph
    lamps = [lamp for lamp in bpy.data.lights if lamp.evaluated_get(depsgraph).is_evaluated]
    camera = scene.camera and scene.camera.type == "CAMERA" and scene.camera.data
    owners: dict[str, list[Any]] = {
        "Scene": [scene],
        "View layer": [depsgraph.view_layer],
        "Object": _unusual_objects(depsgraph),
        "Lamp": lamps,
        "Camera": [camera] if camera else [],
        "World": [capture.world.original] if capture.world else [],
    }
    for kind, settings in UNSUPPORTED.items():
        for path, (consequence, matters) in settings.items():
            if found := [owner for owner in owners[kind] if _changed(owner, path) and matters(owner, scene)]:
                _say(capture, kind, found, _changed(found[0], path).name, consequence)
    if space := wide_working_space():
        text = f"The working space is {space}, but Footcandle lights and exports in Rec. 709, as engines do. "
        text += "Purer colours are clipped, and coloured light on coloured surfaces differs a little from Cycles'."
        capture.say(Diagnostic("note", "", text))


def _say(capture: Capture, kind: str, owners: list[Any], setting: str, consequence: str) -> None:
    more = f" and {len(owners) - 1} more" * (len(owners) > 1)
    text = f"{kind} '{owners[0].name}'{more}: {setting} is ignored. {consequence}."
    capture.say(Diagnostic("unsupported", owners[0].name, text))
