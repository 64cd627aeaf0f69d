"""Lamps and cameras, and what the sidecar says of objects and materials."""

import functools
from collections.abc import Callable
from typing import Any

import bpy

from ...renderer.formats.gltf.animation import Animation
from ...renderer.formats.gltf.reader import Loaded
from ...renderer.scene.lights import LightOptions, ShadowOptions
from ...renderer.scene.materials import GlassOptions, Material
from ...renderer.scene.scene import Scene
from ..bakes.store import float_image
from ..capture.animation import fcurves
from ..capture.cameras import put_camera
from ..capture.context import metres_per_unit
from ..properties.declared import ours, put_declared
from .lamps import add_lamps, put_light
from .markers import Markers
from .translucency import make_translucent


def _take_place(obj: bpy.types.Object, empty: bpy.types.Object, name: str) -> None:
    """The empty stays, as the parent, only if something else depends on it."""
    world, needed = obj.matrix_world.copy(), bool(empty.animation_data or empty.children or empty.type != "EMPTY")
    if needed:
        obj.parent, obj.matrix_parent_inverse = empty, empty.matrix_world.inverted_safe()
        empty.name += " Pivot"
    else:
        obj.parent, obj.parent_type, obj.parent_bone = empty.parent, empty.parent_type, empty.parent_bone
        obj.matrix_parent_inverse = empty.matrix_basis @ empty.matrix_world.inverted_safe()
        bpy.data.objects.remove(empty)
    obj.name = name or obj.name
    obj.matrix_basis = world


def _numbers(block: Any) -> dict[str, Any]:
    """The settings that can be keyed, by their paths."""
    owners = {"": block} | ({"footcandle.": ours(block)} if isinstance(block, bpy.types.Light) else {})
    return {
        prefix + field.identifier: value[:] if field.is_array else value
        for prefix, owner in owners.items()
        for field in owner.bl_rna.properties
        if field.type in ("BOOLEAN", "INT", "FLOAT")
        and field.is_animatable
        and not field.is_readonly
        # Ours for the power follow Blender's.
        and (not prefix or field.identifier in (*LightOptions.__struct_fields__, *ShadowOptions.__struct_fields__))
        if (value := getattr(owner, field.identifier)) is not None
    }


def _key_frames(block: Any, states: dict[int, Any], put: Callable[[Any], None]) -> None:
    """Keys, at each frame, the settings that `put` changes from one state to another."""
    numbers = {}
    for frame, state in states.items():
        put(state)
        numbers[frame] = _numbers(block)
    paths = [
        path for path, first in next(iter(numbers.values())).items() if any(n[path] != first for n in numbers.values())
    ]
    for frame, state in states.items():
        put(state)
        for path in paths:
            block.keyframe_insert(path, frame=frame)
    for point in (point for curve in fcurves(block) for point in curve.keyframe_points):
        point.interpolation = "LINEAR" if point.interpolation == "BEZIER" else point.interpolation


def _key_settings(
    lamps: dict[str, Any], cameras: dict[str, Any], scene: Scene, animation: Animation, metres: float
) -> None:
    dimmed, zoomed = (
        sorted(own.keys() & keys) for own, keys in ((lamps, animation.dimmed), (cameras, animation.zoomed))
    )
    still = Scene(lights=scene.lights, cameras=scene.cameras)
    posed = {frame: animation.posed(still, frame) for frame in animation.frames} if dimmed or zoomed else {}
    for key in dimmed:
        states = {frame: then.lights[key] for frame, then in posed.items()}
        _key_frames(lamps[key].data, states, functools.partial(put_light, lamps[key], metres=metres))
    for key in zoomed:
        lenses = {frame: then.cameras[key] for frame, then in posed.items()}
        _key_frames(cameras[key].data, lenses, functools.partial(put_camera, cameras[key].data, metres=metres))


def _link_sets(scene: Scene, objects: dict[str, Any]) -> dict[str | None, bpy.types.Collection]:
    """Each as a collection that excludes the objects which the set leaves out."""
    sets: dict[str | None, Any] = {}
    for key, item in scene.instances.items():
        for name in sorted({*item.visibility.unlit_by, *item.visibility.not_blocking}) if key in objects else ():
            collection = sets[name] = sets.get(name) or bpy.data.collections.new(name)
            collection.objects.link(objects[key])
            collection.collection_objects[-1].light_linking.link_state = "EXCLUDE"
    return sets


def _fill(tree: Any, material: Material, unit_m: float) -> None:
    """Puts a volume in place of the see-through faces that the glTF has for other engines."""
    output, volume = tree.get_output_node("ALL"), tree.nodes.new("ShaderNodeVolumePrincipled")
    volume.location, density = (output.location.x - 300, output.location.y - 500), material.density_per_m * unit_m
    volume.inputs["Color"].default_value = *material.base_color, 1
    volume.inputs["Anisotropy"].default_value = material.phase_anisotropy
    volume.inputs["Emission Color"].default_value = *material.emissive, 1
    volume.inputs["Density"].default_value = volume.inputs["Emission Strength"].default_value = density
    for link in output.inputs["Surface"].links:
        tree.links.remove(link)
    tree.links.new(volume.outputs[0], output.inputs["Volume"])


def _make_solid(tree: Any) -> None:
    """Blender's importer lets all light through an unlit material. A colour on the output blocks it, as ours does."""
    for color in [node.inputs["Color"] for node in tree.nodes if node.type == "EMISSION"]:
        if not color.is_linked:
            source = tree.nodes.new("ShaderNodeRGB").outputs[0]
            source.default_value = color.default_value
        tree.links.new(
            color.links[0].from_socket if color.is_linked else source, tree.get_output_node("ALL").inputs["Surface"]
        )


def _restore_surfaces(scene: Scene, objects: dict[str, Any], materials: dict[str, Any], markers: Markers) -> None:
    pages = {key: float_image("Lightmap", lightmap.pixels) for key, lightmap in scene.lightmaps.items()}
    for key, block in materials.items():
        material, group = scene.materials[key], ours(block)
        put_declared(material.options, group)
        if material.transmission:
            put_declared(GlassOptions(material.thickness), group)
        for shader in [node for node in block.node_tree.nodes if node.type == "BSDF_PRINCIPLED"]:
            if material.translucency or material.diffuse_transmission:
                make_translucent(block.node_tree, shader, material)
            shader.distribution = "GGX" if material.single_scattering else shader.distribution
            if "Diffuse Roughness" in shader.inputs:
                shader.inputs["Diffuse Roughness"].default_value = material.diffuse_roughness
        if material.unlit and material.alpha_mode == "OPAQUE":
            _make_solid(block.node_tree)
        if material.blend_mode == "volumetric":
            _fill(block.node_tree, material, metres_per_unit(bpy.context.scene))
        if use := material.lightmap:
            group.lightmap, group.lightmap_strength = pages[use.lightmap], use.strength
    for key, item in scene.instances.items():
        if (obj := objects.get(key)) is None:
            continue
        shown = item.visibility
        put_declared(shown, ours(obj))
        obj.visible_camera, obj.visible_shadow, obj.visible_diffuse = shown.camera, shown.shadow, shown.diffuse
        obj.visible_glossy, obj.visible_transmission = shown.glossy, shown.transmission
        obj.is_holdout, obj.is_shadow_catcher = shown.holdout, shown.shadow_catcher
        ours(obj).probe = markers["probes"].get(next(iter(shown.probe), ""))
        uv_maps = getattr(obj.data, "uv_layers", ())
        for material_key in item.materials:
            use = scene.materials[material_key].lightmap
            if use and material_key in materials and use.uv_set < len(uv_maps):
                ours(materials[material_key]).lightmap_uv_map = uv_maps[use.uv_set].name


def restore_objects(
    context: bpy.types.Context,
    loaded: Loaded,
    animation: Animation,
    objects: dict[str, Any],
    materials: dict[str, Any],
    markers: Markers,
) -> dict[str, Any]:
    """Returns the lamps' objects, by id."""
    scene, sets = loaded.scene, _link_sets(loaded.scene, objects)
    _restore_surfaces(scene, objects, materials, markers)
    for key, camera in scene.cameras.items():
        if (obj := objects.get(key)) and obj.type == "CAMERA":
            put_camera(obj.data, camera, metres_per_unit(context.scene))
            if context.scene.camera is None or (loaded.sidecar and key == loaded.sidecar.active_camera):
                context.scene.camera = obj
    for key, obj in markers["decals"].items():
        ours(obj).decal.receivers = sets.get(scene.decals[key].receiver_set)
    # The world brings its own sun.
    lamps = add_lamps(context, loaded, [key for key, light in scene.lights.items() if not light.of_world])
    for key, obj in lamps.items():
        light = scene.lights[key]
        obj.light_linking.receiver_collection = sets.get(light.receiver_set)
        obj.light_linking.blocker_collection = sets.get(next(iter(light.blocker_sets), None))
    cameras = {key: obj for key in scene.cameras if (obj := objects.get(key)) and obj.type == "CAMERA"}
    _key_settings(lamps, cameras, scene, animation, metres_per_unit(context.scene))
    for key, light in scene.lights.items():
        if key in objects and key in lamps:
            _take_place(lamps[key], objects.pop(key), light.lineage[0])
        elif key in objects:
            bpy.data.objects.remove(objects.pop(key))
    for key, obj in markers["meters"].items():
        if key in objects:
            obj.matrix_world = obj.matrix_basis
            _take_place(obj, objects.pop(key), scene.meters[key].name)
    context.scene.frame_set(context.scene.frame_current, subframe=context.scene.frame_subframe)
    return lamps
