"""Blender's lamp objects, and our light meters, as the renderer's."""

from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from ...renderer.core.diagnostics import Diagnostic
from ...renderer.formats.encoding import digest
from ...renderer.formats.engines import with_target_bake_mode
from ...renderer.scene.lights import Light, LightOptions, Portal, ShadowOptions, tilt_deg
from ...renderer.scene.meters import Meter, MeterOptions
from ...renderer.scene.scene import Scene
from ...renderer.scene.transforms import rigid
from ..properties.declared import declared_values, ours
from ..properties.states import states_of
from .context import Capture
from .groups import dimming_of, group_of
from .images import Channel, has_pixels
from .instances import moves
from .lamps import output_in_scene
from .linking import LinkSets
from .materials import rgb
from .placements import Placement


def is_portal(lamp: Any) -> bool:
    return lamp.type == "AREA" and getattr(getattr(lamp, "cycles", None), "is_portal", False)


def add_light(capture: Capture, placement: Placement, scene: Scene, links: LinkSets) -> None:
    """Leaves out a lamp that gives no light, unless a dimmer can bring it back."""
    obj, matrix = placement.object, capture.placed(placement.matrix_world)
    lamp: Any = obj.data
    if lamp.energy < 0:
        capture.say(
            Diagnostic(
                "unsupported",
                obj.name,
                f"Lamp '{obj.name}' has a negative power, which glTF cannot hold, and is left out.",
            )
        )
    axes = matrix[:3, : 2 if lamp.type == "AREA" else 3]
    portal = is_portal(lamp)
    if portal and np.isfinite(matrix).all():
        sides = lamp.size, lamp.size_y if lamp.shape in ("RECTANGLE", "ELLIPSE") else lamp.size
        scene.portals[placement.id] = Portal(tuple(matrix[:3, 3].tolist()), float(np.linalg.norm(axes * sides)) / 2)
    group = group_of(lamp, capture.scene)
    # An engine can turn up a group that is dimmed to nothing, if the export has states or layers.
    may_be_dark = group is not None and (group.is_layer or bool(states_of(capture.scene)))
    if (
        portal
        or lamp.energy < 0
        or not (lamp.energy or may_be_dark)
        or not np.isfinite(matrix).all()
        or not axes.any(axis=0).all()
    ):
        return
    if obj.visible_camera and lamp.type != "SUN":
        text = (
            f"Lamp '{obj.name}' has Camera ray visibility, but is not drawn itself. Give it a glowing mesh to be seen."
        )
        capture.say(Diagnostic("unsupported", obj.name, text))
    output = output_in_scene(obj, placement.matrix_world, capture.metres_per_unit, capture.say)
    dimming = dimming_of(lamp, group, output) if group else None
    if not (lamp.energy and output.color.max() > 0) and not (may_be_dark and dimming and dimming.intensity):
        return
    factors = {
        "diffuse_factor": max(lamp.diffuse_factor, 0) * obj.visible_diffuse,
        "specular_factor": max(lamp.specular_factor, 0) * obj.visible_glossy,
    }
    light = scene.lights[placement.id] = Light(
        output.emitter,
        rigid(matrix),
        lamp.energy * output.per_watt,
        rgb(output.color),
        lamp.cutoff_distance * capture.metres_per_unit if lamp.use_custom_distance and lamp.type != "SUN" else None,
        lamp.use_shadow,
        tuple(owner.name_full for owner in (obj, placement.parent) if owner),
        cookie=_cookie(capture, lamp),
        options=msgspec.convert(declared_values(LightOptions, ours(lamp)) | factors | output.options, LightOptions),
        shadow=msgspec.convert(declared_values(ShadowOptions, ours(lamp)), ShadowOptions),
        receiver_set=links.add(obj.light_linking.receiver_collection),
        blocker_sets=tuple(filter(None, [links.add(obj.light_linking.blocker_collection)])),
        dimming=dimming,
    )
    owners, group = (obj, placement.parent), ours(capture.scene)
    if not any(moves(owner) or (owner and owner.constraints) for owner in owners) and not _has_keys(lamp):
        light = scene.lights[placement.id] = with_target_bake_mode(light, group.target, group.baked_light)
    if profile := output.profile:
        # Lamps share a profile's object, so most are found without a digest.
        light.profile = (
            next((key for key, known in scene.profiles.items() if known is profile), None) or digest(profile).hex()[:16]
        )
        light.intensity *= (tilt := profile.tilt_factor(tilt_deg(light.pose)))
        light.dimming = dimming and replace(dimming, intensity=dimming.intensity * tilt)
        scene.profiles[light.profile] = profile


def _has_keys(lamp: Any) -> bool:
    data = lamp.original.animation_data
    return bool(data and (data.action or data.nla_tracks or data.drivers))


def _cookie(capture: Capture, lamp: Any) -> str | None:
    image = ours(lamp).cookie
    if image is None or lamp.type == "POINT":
        return None
    if not has_pixels(image):
        capture.say(
            Diagnostic(
                "unreadable_file",
                image.filepath,
                f"Cookie '{image.name}' is missing or unreadable ({image.filepath}), and is left out.",
            )
        )
        return None
    return capture.images.add((*(Channel(image, number, True) for number in range(3)), None), srgb=True)


def add_meter(capture: Capture, placement: Placement, scene: Scene) -> None:
    obj, matrix = placement.object, capture.placed(placement.matrix_world)
    if ours(obj).is_meter and np.isfinite(matrix).all():
        width_m, depth_m = (2 * obj.empty_display_size * np.linalg.norm(matrix[:3, :2], axis=0)).tolist()
        # A flat plane may have no Z axis left, but its other two still give one.
        if not matrix[:3, 2].any():
            matrix[:3, 2] = np.cross(matrix[:3, 0], matrix[:3, 1])
        options = msgspec.convert(declared_values(MeterOptions, ours(obj)), MeterOptions)
        scene.meters[placement.id] = Meter(obj.name, rigid(matrix), (width_m, depth_m), options)
