"""Puts lamps, cameras, meters, decals, fog and the world into a glTF that lacks them, and fills in its sidecar."""

from ...scene.budget import has_budget, slots_for
from ...scene.geometry import Visibility
from ...scene.materials import MaterialOptions
from ...scene.scene import Scene
from ...scene.settings import picture_aspect
from ..effects import add_effect_entries
from ..images import encode_png
from ..indirect import add_indirect_entries
from ..luminaires.ies import write_ies
from ..sidecar import LightEntry, MeterEntry, Sidecar, content_name
from ..worlds import world_entry
from .cameras import camera_json
from .editor import Editor, Json, with_id
from .lights import light_json, profile_json, without_profile


def add_lighting(editor: Editor, scene: Scene, sidecar: Sidecar) -> dict[str, bytes]:
    """Returns the files for the sidecar's folder."""
    cookies = {key: encode_png(scene.images[key]) for key in {light.cookie for light in scene.lights.values()} if key}
    names = {key: content_name("cookie", png, ".png") for key, png in cookies.items()}
    profiles = {}
    for key, profile in scene.profiles.items():
        source = {"bufferView": editor.buffer_view(write_ies(profile).encode()), "mimeType": "application/x-ies-lm-63"}
        profiles[key] = editor.add_light("EXT_lights_ies", source | {"name": profile.name})

    for key, light in scene.lights.items():
        name = light.lineage[0]
        plain = light if light.profile is None else without_profile(light, scene.profiles[light.profile])
        extensions: Json = {
            "KHR_lights_punctual": {
                "light": editor.add_light("KHR_lights_punctual", {"name": name} | light_json(plain))
            }
        }
        if light.profile is not None:
            extensions["EXT_lights_ies"] = {"light": profiles[light.profile]} | profile_json(light)
        editor.place(light.pose[None], light.lineage[-1], with_id(key, name) | {"extensions": extensions})
        sidecar.lights[key] = LightEntry(
            light.emitter,
            light.casts_shadow,
            names.get(light.cookie or ""),
            light.options,
            light.shadow,
            light.receiver_set,
            light.blocker_sets,
        )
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
        sidecar.shadow_slots = slots_for(scene, camera, sidecar.settings)
    files = {names[key]: png for key, png in cookies.items()} | panoramas
    return files | add_effect_entries(scene, sidecar) | add_indirect_entries(scene, sidecar)
