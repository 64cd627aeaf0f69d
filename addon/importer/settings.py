"""A sidecar's settings and world, as a Blender scene's."""

import contextlib
import math
from typing import Any

import bpy
import mathutils
import numpy as np

from ...renderer.formats.engines import PROFILES, surfaces_for
from ...renderer.formats.sidecar import DisplayEntry
from ...renderer.scene.environment import Environment, environment_of, from_pictures
from ...renderer.scene.panoramas import reduced
from ...renderer.scene.scene import Scene
from ...renderer.scene.settings import Settings
from ...renderer.scene.states import with_state_settings
from ...renderer.scene.suns import with_sun
from ...renderer.scene.transforms import Y_UP_FROM_Z_UP
from ..bakes.store import float_image
from ..capture.color_space import working_from_rec709
from ..capture.settings import VIEW_TRANSFORMS
from ..properties.declared import declared_values, ours, put_declared

_NODE_SPACING = 300


def restore_state_settings(scene: bpy.types.Scene, settings: Settings) -> None:
    """Those that a lighting state holds."""
    group = ours(scene)
    put_declared(with_state_settings(Settings(**declared_values(Settings, group)), settings), group)
    if settings.ev100 is not None:
        group.ev100 = settings.ev100


def restore_settings(scene: bpy.types.Scene, settings: Settings, display: DisplayEntry | None) -> None:
    render, group = scene.render, ours(scene)
    view: Any = scene.view_settings
    put_declared(settings, group)
    if settings.shadow_budget == PROFILES[settings.target].shadow_budget:
        group.shadow_budget = "none"
    if settings.baked_light == surfaces_for(settings.target, "auto"):
        group.baked_light = "auto"
    (render.resolution_x, render.resolution_y), render.resolution_percentage = settings.size_px, 100
    render.pixel_aspect_x, render.pixel_aspect_y = max(settings.pixel_aspect, 1), max(1 / settings.pixel_aspect, 1)
    render.film_transparent = settings.transparent_film
    restore_state_settings(scene, settings)
    # An older Blender, or another colour configuration, may lack it.
    with contextlib.suppress(TypeError):
        view.view_transform = next(name for name, key in VIEW_TRANSFORMS.items() if key == settings.view_transform)
        if display and display.blender_view:
            view.view_transform, view.look = display.blender_view
    if hasattr(view, "use_white_balance"):
        view.use_white_balance = settings.white_balance_k is not None
        if view.use_white_balance:
            view.white_balance_temperature = settings.white_balance_k
            view.white_balance_tint = settings.white_balance_tint
    frame = min(max(round(settings.time_s * render.fps / render.fps_base, 4), -1e6), 1e6)
    scene.frame_set(math.floor(frame), subframe=frame % 1)


def _lit_by_background(environment: Environment, settings: Settings) -> bool:
    """Whether the one is just the other at a lower resolution, and without its sun."""
    derived = from_pictures(environment.background, None, settings.world_sun).lighting
    ours, theirs = (reduced(pixels, 32) for pixels in (derived, environment.lighting))
    return ours.shape == theirs.shape and np.abs(ours - theirs).sum() <= 0.02 * theirs.sum()


def _add_node(tree: Any, kind: str, column: int, row: int = 0) -> Any:
    node = tree.nodes.new(f"ShaderNode{kind}")
    node.location = -column * _NODE_SPACING, -row * _NODE_SPACING
    return node


def restore_world(target: bpy.types.Scene, scene: Scene, settings: Settings, keep_old: bool = True) -> None:
    """The daylight sky needs none."""
    if settings.sky:
        return
    if keep_old and target.world and not target.world.library:
        target.world.use_fake_user = True
    world: Any = bpy.data.worlds.new("World")
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    target.world, tree, strength = world, world.node_tree, max(settings.world_color)
    tint = np.divide(settings.world_color @ working_from_rec709(), strength or 1, dtype=np.float32)
    tree.nodes.clear()
    pictures: list[np.ndarray | None] = [None]
    if environment := environment_of(scene):
        pictures, sun = [environment.background], environment.world.sun
        if not _lit_by_background(environment, settings):
            pictures.insert(0, with_sun(environment.lighting, sun) if sun else environment.lighting)
        axes, mapping = Y_UP_FROM_Z_UP[:3, :3], _add_node(tree, "Mapping", 4)
        # A mapping turns the ray, which turns the picture the other way.
        turn = axes.T @ environment.world.rotation.T @ axes
        side = np.sign(np.linalg.det(turn))
        mapping.inputs["Rotation"].default_value = mathutils.Matrix((side * turn).tolist()).to_euler()
        mapping.inputs["Scale"].default_value = [side] * 3
        tree.links.new(_add_node(tree, "TexCoord", 5).outputs["Generated"], mapping.inputs["Vector"])
    shaders = []
    for row, pixels in enumerate(pictures):
        shader = _add_node(tree, "Background", 2, row)
        shader.inputs["Color"].default_value, shader.inputs["Strength"].default_value = (*tint, 1), strength
        if pixels is not None:
            texture = _add_node(tree, "TexEnvironment", 3, row)
            texture.image = float_image("World", pixels * tint)
            tree.links.new(mapping.outputs[0], texture.inputs["Vector"])
            tree.links.new(texture.outputs["Color"], shader.inputs["Color"])
        shaders.append(shader.outputs[0])
    if len(shaders) > 1:
        mix, seen = _add_node(tree, "MixShader", 1), _add_node(tree, "LightPath", 2, -1).outputs["Is Camera Ray"]
        for source, socket in zip((seen, *shaders), mix.inputs, strict=True):
            tree.links.new(source, socket)
        shaders = [mix.outputs[0]]
    tree.links.new(shaders[0], _add_node(tree, "OutputWorld", 0).inputs["Surface"])
