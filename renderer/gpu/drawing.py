"""Draws a scene's items: one call for each group where GL 4.3 is there, and one for each batch elsewhere."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import moderngl
import numpy as np

from ..scene.scene import Changes, Scene
from ..scene.transforms import boxes_in_frustum
from .device import Device
from .items import Group, Items, State
from .materials import Materials
from .vertices import Vertices

_MODES = {"triangles": moderngl.TRIANGLES, "lines": moderngl.LINES, "points": moderngl.POINTS}
# Keeps each call short, for Windows' GPU watchdog and for our own heartbeat.
_MOST_INDICES_A_CALL = 12_000_000


class Drawing:
    def __init__(self, device: Device, scene: Scene) -> None:
        self._device = device
        self._scene = scene
        self._vertices = Vertices(device)
        self._materials = Materials(device, scene.images)
        self._commands = device.gl.buffer(reserve=20, dynamic=True)
        self._inputs: dict[State, tuple[tuple[str, ...], dict[str, Any]]] = {}
        self.items = Items(scene, {})

    def update(self, changes: Changes) -> np.ndarray:
        """Follows changes that the scene already has. Returns the boxes in which shadow casters changed."""
        scene, images = self._scene, changes.ids("images")
        if images:
            self._materials.forget_images(images)
            users = {k: m for k, m in scene.materials.items() if any(t.image in images for t in m.textures.values())}
            put = Scene(
                materials=changes.put.materials | users, meshes=changes.put.meshes, instances=changes.put.instances
            )
            changes = Changes(put, changes.removed)
        reshaped = bool(changes.ids("meshes") or changes.ids("materials") or changes.removed.get("instances"))
        if not reshaped and not changes.put.instances:
            return np.zeros((0, 2, 3))
        before = self.items.caster_boxes(changes)
        if reshaped or not self.items.move(changes.put.instances):
            self._inputs.clear()
            self._vertices.update(scene.meshes, changes.ids("meshes"))
            self.items = Items(scene, self._vertices.spans)
        return np.concatenate([before, self.items.caster_boxes(changes)])

    def visible(self, clip_from_world: np.ndarray, among: np.ndarray) -> np.ndarray:
        return np.flatnonzero(boxes_in_frustum(clip_from_world, self.items.boxes) & among)

    def draw(
        self, items: np.ndarray, groups: list[Group], shader: str, defines: tuple[str, ...], inputs: dict[str, Any]
    ) -> None:
        """Draws `items` with shaders/passes/SHADER.frag into the bound target."""
        if not len(items):
            return
        rows = self.items.rows[items]
        counts = np.bincount(self.items.batch[items], minlength=len(self.items.commands))
        drawn = np.flatnonzero(counts)
        commands = self.items.commands[drawn]
        commands[:, 1] = counts[drawn]
        commands[:, 4] = np.cumsum(commands[:, 1]) - commands[:, 1]
        submit = self._submitter(rows)
        limits = np.searchsorted(drawn, [(group.first_batch, group.end_batch) for group in groups]).tolist()
        current = None
        for (state, _, _), (start, end) in zip(groups, limits, strict=True):
            if start == end:
                continue
            own_defines, own_inputs = self._state_inputs(state)
            program = self._device.program("passes/mesh.vert", f"passes/{shader}.frag", own_defines + defines)
            if program is not current:
                current = program
                program.set(**inputs)
            program.set(**own_inputs)
            self._set_faces(state, cull=groups is self.items.surface_groups)
            array = self._vertices.pools[state.layout].vertex_array(program)
            for some in _short_runs(commands[start:end]):
                submit(array, _MODES[state.topology], some)

    def _set_faces(self, state: State, cull: bool) -> None:
        gl = self._device.gl
        gl.front_face = "cw" if state.mirrored else "ccw"
        one_sided = cull and not self._scene.materials[state.material].double_sided
        (gl.enable if one_sided else gl.disable)(moderngl.CULL_FACE)

    def _state_inputs(self, state: State) -> tuple[tuple[str, ...], dict[str, Any]]:
        if not state.material:
            return ("POSITION_ONLY",), {}
        if state not in self._inputs:
            names = [name for name, _ in state.layout]
            uv_sets = sum(name.startswith("uv") for name in names)
            material = self._scene.materials[state.material]
            defines, inputs = self._materials.shader_inputs(material, uv_sets)
            defines += [f"HAS_{name.upper()}" for name in ("normal", "tangent", "color") if name in names]
            if uv_sets and material.textures:
                attributes = ", ".join(f"a_uv{i}" for i in range(uv_sets))
                defines += [f"UV_SETS {uv_sets}", f"UV_ATTRIBUTES {attributes}"]
            defines += ["HOLES"] * state.holes + ["NO_FACES"] * (state.topology != "triangles")
            self._inputs[state] = tuple(defines), inputs
        return self._inputs[state]

    def _submitter(self, rows: np.ndarray) -> Callable[[moderngl.VertexArray, int, np.ndarray], None]:
        placements = self._vertices.placements

        def one_call(array: moderngl.VertexArray, mode: int, commands: np.ndarray) -> None:
            _refill(self._commands, commands)
            array.render_indirect(self._commands, mode, len(commands))

        def call_by_call(array: moderngl.VertexArray, mode: int, commands: np.ndarray) -> None:
            for index_count, instances, first_index, _, first_row in commands.tolist():
                _refill(placements, rows[first_row : first_row + instances])
                array.render(mode, index_count, first_index, instances)

        if self._device.gl.version_code < 430:
            return call_by_call
        _refill(placements, rows)
        return one_call


def _refill(buffer: moderngl.Buffer, values: np.ndarray) -> None:
    buffer.orphan(values.nbytes)
    buffer.write(values)


def _short_runs(commands: np.ndarray) -> Iterator[np.ndarray]:
    """Splits draw commands so that no run has much more than `_MOST_INDICES_A_CALL` indices."""
    if commands[:, 0].astype(np.int64) @ commands[:, 1] <= _MOST_INDICES_A_CALL:
        yield commands
    elif len(commands) > 1:
        for half in np.array_split(commands, 2):
            yield from _short_runs(half)
    else:
        index_count, instances, first_index, _, first_row = commands[0].tolist()
        step = max(_MOST_INDICES_A_CALL // index_count, 1)
        for row, index in itertools.product(range(0, instances, step), range(0, index_count, _MOST_INDICES_A_CALL)):
            counts = min(_MOST_INDICES_A_CALL, index_count - index), min(step, instances - row)
            yield np.array([[*counts, first_index + index, 0, first_row + row]], np.uint32)
