"""Puts lamps, cameras, meters, decals, fog and the world into a glTF that lacks them, and fills in its sidecar."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...scene.budget import has_budget, slots_for
from ...scene.geometry import Visibility
from ...scene.lights import Area, Light
from ...scene.materials import MaterialOptions
from ...scene.scene import Scene
from ...scene.settings import picture_aspect
from ..effects import add_effect_entries
from ..images import encode_png
from ..indirect import add_indirect_entries
from ..luminaires.ies import write_ies
from ..rayrai import is_rayrai_light
from ..sidecar import LightEntry, MeterEntry, Sidecar, content_name
from ..targets import as_previewed
from ..worlds import world_entry
from .cameras import camera_json
from .editor import Editor, Json, with_id
from .lights import AREA, IES, PUNCTUAL, area_json, light_json, profile_json, without_profile


class Dimming(NamedTuple):
    """How a lamp's light changes. There is a row of `colors` and one of `intensities` for each time."""

    times_s: np.ndarray
    intensities: list[float]
    colors: list[tuple[float, float, float]]


def _standard_forms(light: Light, scene: Scene, sidecar: Sidecar) -> dict[str, Json]:
    """By extension."""
    if light.profile is not None:
        return {PUNCTUAL: light_json(without_profile(light, scene.profiles[light.profile])), IES: profile_json(light)}
    forms = {AREA: area_json(light, light.emitter)} if isinstance(light.emitter, Area) else {}
    # rayrai has these lamps from its own file, and would draw a stand-in as well.
    if sidecar.settings.target == "rayrai" and is_rayrai_light(light):
        return forms
    return {PUNCTUAL: light_json(light)} | forms


def add_lamps(editor: Editor, scene: Scene, sidecar: Sidecar, dimmings: dict[str, Dimming]) -> dict[str, bytes]:
    """Returns the files for the sidecar's folder."""
    cookies = {key: encode_png(scene.images[key]) for key in {light.cookie for light in scene.lights.values()} if key}
    names = {key: content_name("cookie", png, ".png") for key, png in cookies.items()}
    profiles = {}
    for key, profile in scene.profiles.items():
        source = {"bufferView": editor.buffer_view(write_ies(profile).encode()), "mimeType": "application/x-ies-lm-63"}
        profiles[key] = editor.add_light(IES, source | {"name": profile.name})

    curves: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    for key, light in scene.lights.items():
        name, extensions = light.lineage[0], {}
        for extension, form in _standard_forms(light, scene, sidecar).items():
            extensions[extension] = (
                {"light": profiles[light.profile or ""]} | form
                if extension == IES
                else {"light": editor.add_light(extension, {"name": name} | form)}
            )
        (node,) = editor.place(light.pose[None], light.lineage[-1], with_id(key, name) | {"extensions": extensions})
        if dimming := dimmings.get(key):
            states = zip(dimming.intensities, dimming.colors, strict=True)
            forms = [_standard_forms(replace(light, intensity=i, color=c), scene, sidecar) for i, c in states]
            for extension, reference in extensions.items():
                owner = f"/extensions/{extension}/lights/{reference['light']}"
                owner = f"/nodes/{node}/extensions/{IES}" if extension == IES else owner
                for field in ("multiplier" if extension == IES else "intensity", "color"):
                    values = np.array([form[extension][field] for form in forms], np.float32)
                    if (values != values[0]).any():
                        curves[f"{owner}/{field}"] = dimming.times_s, values
        sidecar.lights[key] = LightEntry(
            light.emitter,
            light.casts_shadow,
            names.get(light.cookie or ""),
            light.options,
            light.shadow,
            light.receiver_set,
            light.blocker_sets,
        )
    editor.animate("Lights", curves)
    return {names[key]: png for key, png in cookies.items()}


def add_lighting(
    editor: Editor, scene: Scene, sidecar: Sidecar, dimmings: dict[str, Dimming] | None = None
) -> dict[str, bytes]:
    """Returns the files for the sidecar's folder."""
    cookies = add_lamps(editor, scene, sidecar, dimmings or {})
    for key, camera in scene.cameras.items():
        name = camera.names[0]
        index = editor.append("cameras", {"name": name} | camera_json(camera, picture_aspect(sidecar.settings)))
        editor.place(camera.pose[None], key, with_id(key, name) | {"camera": index})
        sidecar.cameras[key] = camera.film
    for key, meter in scene.meters.items():
        editor.place(meter.pose[None], key, with_id(key, meter.name))
        sidecar.meters[key] = MeterEntry(meter.size_m, meter.options)
    sidecar.objects = {key: item.visibility for key, item in scene.instances.items() if item.visibility != Visibility()}
    sidecar.materials = {
        key: item.options for key, item in scene.materials.items() if item.options != MaterialOptions()
    }
    sidecar.world, panoramas = world_entry(scene)
    if scene.cameras and has_budget(sidecar.settings):
        camera = scene.cameras.get(sidecar.active_camera or "") or next(iter(scene.cameras.values()))
        # A lamp that can have no shadow in the chosen engine must not take one from another.
        drawn, settings = as_previewed(
            scene, replace(sidecar.settings, preview_target=sidecar.settings.target != "generic")
        )
        sidecar.shadow_slots = slots_for(drawn, camera, settings)
    return cookies | panoramas | add_effect_entries(scene, sidecar) | add_indirect_entries(scene, sidecar)
