"""Draws a scene's items: one call for each group where GL 4.3 is there, and one for each batch elsewhere."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import moderngl
import numpy as np

from ..scene.cameras import Camera
from ..scene.scene import Changes, Scene
from ..scene.settings import Settings, picture_aspect
from ..scene.transforms import boxes_in_frustum, normalized
from .device import Device, gl_matrix
from .items import CasterChange, Group, Items, State
from .materials import Materials, is_filled
from .vertices import Vertices

_MODES = {"triangles": moderngl.TRIANGLES, "lines": moderngl.LINES, "points": moderngl.POINTS}
# Keeps each call short, for Windows' GPU watchdog.
_MAX_INDICES_A_CALL = 12_000_000


class Eye:
    """A point of view, and the uniforms of shaders/passes/mesh.vert for it."""

    def __init__(self, clip_from_world: np.ndarray, position: np.ndarray) -> None:
        self.clip_from_world = clip_from_world
        # An ordinary projection flips Z, so its determinant is negative.
        self.mirrored = bool(np.linalg.det(clip_from_world) > 0)
        self.position = position = position.astype(np.float32)
        clip_from_offset = clip_from_world.copy()
        clip_from_offset[:, 3] += clip_from_world[:, :3] @ position
        # Depth grows along the last row in perspective, and along the third otherwise.
        orthographic = not clip_from_world[3, :3].any()
        self.inputs: dict[str, Any] = {
            "eye": position.tobytes(),
            "clip_from_offset": gl_matrix(clip_from_offset),
            "forward": tuple(normalized(clip_from_world[2 if orthographic else 3, :3])),
            "orthographic": orthographic,
        }

    def without_far_plane(self) -> "Eye":
        """Or nearly so: it is a thousand times as far."""
        clip_from_world = self.clip_from_world.copy()
        clip_from_world[2] = 1e-3 * (clip_from_world[2] + clip_from_world[3]) - clip_from_world[3]
        return Eye(clip_from_world, self.position)

    def nearest_reach(self, boxes: np.ndarray) -> np.ndarray:
        """Positive for boxes that lie wholly beyond the near plane."""
        near = self.clip_from_world[3] + self.clip_from_world[2]
        return boxes[:, 0] @ near[:3] - boxes[:, 1] @ np.abs(near[:3]) + near[3]


class _Pass(NamedTuple):
    shader: str
    groups: list[Group]
    as_seen: bool
    defines: tuple[str, ...]
    inputs: dict[str, Any]


class Drawing:
    def __init__(self, device: Device, scene: Scene) -> None:
        self._device = device
        self._scene = scene
        self._vertices = Vertices(device)
        self.materials = Materials(device, scene)
        self._commands = device.gl.buffer(reserve=20, dynamic=True)
        self._inputs: dict[State, tuple[tuple[str, ...], dict[str, Any]]] = {}
        self.items = Items(scene, {})
        self._wind = 0.0, 0.0, 0.0
        # Goes up whenever the same view would show other surfaces.
        self.revision = 0

    def update(self, changes: Changes) -> list[CasterChange]:
        """Follows changes that the scene already has. Returns where shadow casters changed."""
        scene, images = self._scene, changes.ids("images")
        if lightmaps := changes.ids("lightmaps"):
            self.materials.forget_lightmaps(lightmaps)
            self._inputs.clear()
            self.revision += 1
        self.revision += bool(changes.ids("decals") or (images and scene.decals))
        if images:
            images = self.materials.forget_images(images)
            users = {k: m for k, m in scene.materials.items() if not set(m.image_ids).isdisjoint(images)}
            put = Scene(
                materials=changes.put.materials | users, meshes=changes.put.meshes, instances=changes.put.instances
            )
            changes = Changes(put, changes.removed)
        reshaped = bool(changes.ids("meshes") or changes.ids("materials") or changes.removed.get("instances"))
        if not reshaped and not changes.put.instances:
            return []
        self.revision += 1
        before = self.items.changed_casters(changes)
        if reshaped or not self.items.move(changes.put.instances):
            self._inputs.clear()
            self._vertices.update(scene.meshes, changes.ids("meshes"))
            self.items = Items(scene, self._vertices.spans)
            # The new items do not know which of them the maps were drawn without.
            before += self.items.as_changes(self.items.limits_casting)
        return before + self.items.changed_casters(changes)

    def start_frame(self, position: np.ndarray | None, settings: Settings) -> list[CasterChange]:
        """Follows the camera and the wind. Returns where shadow casters changed."""
        changed, turn = self.items.follow_camera(position), math.radians(settings.wind_direction_deg)
        wind = math.cos(turn), -math.sin(turn), 2 * math.pi * (settings.time_s * settings.wind_frequency_hz % 10)
        if wind != self._wind:
            self._wind = wind
            self.revision += bool(self.items.sways.any())
            changed += self.items.as_changes(self.items.sways > 0)
        return changed

    def follow_lens(self, camera: Camera, settings: Settings) -> None:
        self.materials.graphs.follow_lens(camera, picture_aspect(settings))

    @property
    def has_baked_light(self) -> bool:
        states = (group.state for group in self.items.surface_groups)
        return any(("light", 4) in state.layout or self._scene.materials[state.material].lightmap for state in states)

    def visible(self, clip_from_world: np.ndarray, among: np.ndarray) -> np.ndarray:
        return np.flatnonzero(boxes_in_frustum(clip_from_world, self.items.boxes) & among)

    def draw_surfaces(self, items: np.ndarray, eye: Eye, defines: tuple[str, ...], inputs: dict[str, Any]) -> None:
        """Into the bound G-buffer."""
        self._draw_solids_and_rest(items, eye, _Pass("gbuffer", self.items.surface_groups, True, defines, inputs))

    def draw_depths(self, items: np.ndarray, eye: Eye, as_seen: bool) -> None:
        """Into the bound depth buffer. A one-sided face casts a shadow from both sides, but is seen from one."""
        groups = self.items.surface_groups if as_seen else self.items.shadow_groups
        ray_type = f"RAY_TYPE {'CAMERA_RAY' if as_seen else 'SHADOW_RAY'}"
        self._draw_solids_and_rest(items, eye, _Pass("depth", groups, as_seen, (ray_type,), {}))

    def draw_transmittance(self, items: np.ndarray, eye: Eye) -> None:
        """What see-through casters let through, and their depth, into the bound target."""
        self._draw(
            items,
            eye,
            _Pass("depth", self.items.shadow_groups, False, ("TRANSMITTANCE", "RAY_TYPE SHADOW_RAY"), {}),
            solids=False,
        )

    def draw_media(self, items: np.ndarray, eye: Eye, defines: tuple[str, ...], inputs: dict[str, Any]) -> None:
        """What a ray enters and leaves at their faces, into the bound targets."""
        self._draw(items, eye, _Pass("media", self.items.surface_groups, True, defines, inputs), solids=False)

    def _draw_solids_and_rest(self, items: np.ndarray, eye: Eye, how: _Pass) -> None:
        # Where the near plane cuts a solid open, its inside shows.
        shut = self.items.solid[items] & (eye.nearest_reach(self.items.boxes[items]) > 0)
        self._draw(items[shut], eye, how, solids=True)
        self._draw(items[~shut], eye, how, solids=False)

    def _draw(self, items: np.ndarray, eye: Eye, how: _Pass, solids: bool) -> None:
        if not len(items):
            return
        rows, values = self.items.rows[items], None if self.items.values is None else self.items.values[items]
        counts = np.bincount(self.items.batch[items], minlength=len(self.items.commands))
        drawn = np.flatnonzero(counts)
        commands = self.items.commands[drawn]
        commands[:, 1] = counts[drawn]
        commands[:, 4] = np.cumsum(commands[:, 1]) - commands[:, 1]
        submit = self._submitter(rows, values)
        limits = np.searchsorted(drawn, [(group.first_batch, group.end_batch) for group in how.groups]).tolist()
        gl, current = self._device.gl, None
        for (state, _, _), (start, end) in zip(how.groups, limits, strict=True):
            if start == end:
                continue
            own_defines, own_inputs = (
                (("POSITION_ONLY",), {}) if how.shader == "depth" and not state.holes else self._state_inputs(state)
            )
            own_defines += ("SWAYS",) * (state.sway > 0)
            program = self._device.program("passes/mesh.vert", f"passes/{how.shader}.frag", own_defines + how.defines)
            if program is not current:
                current = program
                program.set(**{"mip_bias": 0.0} | eye.inputs | how.inputs, wind=self._wind)
            program.set(**own_inputs, sway=state.sway, receiver_class=state.receiver_class / 65535)
            gl.front_face = "cw" if state.mirrored != eye.mirrored else "ccw"
            material = self._scene.materials[state.material] if how.as_seen else None
            one_sided = material and not (material.double_sided or is_filled(material))
            (gl.enable if solids or one_sided else gl.disable)(moderngl.CULL_FACE)
            array = self._vertices.pools[state.layout].vertex_array(program)
            for some in _short_runs(commands[start:end]):
                submit(array, _MODES[state.topology], some)

    def _state_inputs(self, state: State) -> tuple[tuple[str, ...], dict[str, Any]]:
        if state not in self._inputs:
            defines, inputs = self.materials.shader_inputs(self._scene.materials[state.material], state.layout)
            defines += (
                ["HOLES"] * state.holes + ["HOLDOUT"] * state.holdout + ["NO_FACES"] * (state.topology != "triangles")
            )
            inputs |= {"opacity": state.opacity, "half_size": state.half_size}
            self._inputs[state] = tuple(defines), inputs
        return self._inputs[state]

    def _submitter(
        self, rows: np.ndarray, values: np.ndarray | None
    ) -> Callable[[moderngl.VertexArray, int, np.ndarray], None]:
        def place(part: slice) -> None:
            _refill(self._vertices.placements, rows[part])
            if values is not None:
                _refill(self._vertices.object_values, values[part])

        def one_call(array: moderngl.VertexArray, mode: int, commands: np.ndarray) -> None:
            _refill(self._commands, commands)
            array.render_indirect(self._commands, mode, len(commands))
            self._device.stats.draw_calls += 1

        def call_by_call(array: moderngl.VertexArray, mode: int, commands: np.ndarray) -> None:
            for index_count, instances, first_index, _, first_row in commands.tolist():
                place(slice(first_row, first_row + instances))
                array.render(mode, index_count, first_index, instances)
            self._device.stats.draw_calls += len(commands)

        if self._device.gl.version_code < 430:
            return call_by_call
        place(slice(None))
        return one_call


def _refill(buffer: moderngl.Buffer, values: np.ndarray) -> None:
    buffer.orphan(values.nbytes)
    buffer.write(values)


def _short_runs(commands: np.ndarray) -> Iterator[np.ndarray]:
    """Splits draw commands so that no run has much more than `_MAX_INDICES_A_CALL` indices."""
    if commands[:, 0].astype(np.int64) @ commands[:, 1] <= _MAX_INDICES_A_CALL:
        yield commands
    elif len(commands) > 1:
        for half in np.array_split(commands, 2):
            yield from _short_runs(half)
    else:
        index_count, instances, first_index, _, first_row = commands[0].tolist()
        step = max(_MAX_INDICES_A_CALL // index_count, 1)
        for row, index in itertools.product(range(0, instances, step), range(0, index_count, _MAX_INDICES_A_CALL)):
            counts = min(_MAX_INDICES_A_CALL, index_count - index), min(step, instances - row)
            yield np.array([[*counts, first_index + index, 0, first_row + row]], np.uint32)
