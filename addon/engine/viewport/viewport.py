"""One region in Rendered shading: it joins a session, and draws the latest picture."""

import functools
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.presets import draw_texture_2d

from .framing import Framing
from .pictures import Pictures
from .session import Session, sessions, wake


@functools.cache
def _type_switches() -> list[str]:
    properties: Any = bpy.types.SpaceView3D.bl_rna.properties
    return [item.identifier for item in properties if item.identifier.startswith("show_object_viewport_")]


def session_key(context: Any) -> tuple:
    """The same for viewports that show the same objects."""
    space = context.space_data
    private = space.local_view or space.use_local_collections or not all(getattr(space, s) for s in _type_switches())
    return context.scene.session_uid, context.view_layer.name, space.as_pointer() if private else 0


def _texture(pixels: np.ndarray) -> gpu.types.GPUTexture:
    buffer: Any = gpu.types.Buffer
    texture: Any = gpu.types.GPUTexture(
        pixels.shape[1::-1], format="RGBA32F", data=buffer("FLOAT", pixels.size, pixels.ravel())
    )
    if hasattr(texture, "filter_mode"):
        texture.filter_mode(True)
    return texture


class Viewport:
    def __init__(self) -> None:
        self._session: Session | None = None
        self._pictures: Pictures | None = None
        self._texture: gpu.types.GPUTexture | None = None

    def __del__(self) -> None:
        self._leave()

    def note(self, depsgraph: bpy.types.Depsgraph) -> None:
        if self._session:
            self._session.live.edits.note(depsgraph)
            # Blender does not redraw the region after every edit that a script makes.
            wake()

    def draw(self, context: Any, depsgraph: bpy.types.Depsgraph) -> str:
        """Returns the state, in words."""
        framing, key = Framing.of(context, depsgraph), session_key(context)
        if self._session is None or sessions.get(key) is not self._session:
            self._leave()
            self._session = sessions[key] = sessions.get(key) or Session()
            self._pictures = Pictures(context.region.as_pointer(), framing)
            self._session.viewers.append(self._pictures)
        session, pictures = self._session, self._pictures
        pictures.framing = framing
        session.read(context, depsgraph)
        session.step_for(pictures, self._take_pixels)
        if session.busy:
            wake()
        if self._texture and not session.error:
            gpu.state.blend_set("ALPHA_PREMULT")
            draw_texture_2d(self._texture, (0, 0), *framing.size_px)
            gpu.state.blend_set("NONE")
        pictures.said = session.state(pictures)
        return pictures.said

    def _take_pixels(self) -> None:
        if self._pictures.pixels is not None:
            self._texture, self._pictures.pixels = _texture(self._pictures.pixels), None

    def _leave(self) -> None:
        if self._session:
            self._session.viewers.remove(self._pictures)
            wake()
