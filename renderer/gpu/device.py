"""An OpenGL context, and the programs compiled in it."""

import contextlib
import functools
import re
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, cast

import moderngl
import numpy as np

from ..core.errors import FootcandleError
from ..core.software import drawn_by
from ..scene.settings import Region
from ..scene.stats import Stats
from .contexts import DRIVER_REMEDY, best_context
from .layouts import GENERATED
from .slicing import Slicer

SHADERS = Path(__file__).parents[2] / "shaders"
_GL_DEPTH_CLAMP = 0x864F
# Plain and array, each of floats, integers and unsigned integers.
_SAMPLER_TYPES = (0x8B5E, 0x8B5F, 0x8DCA, 0x8DD2, 0x8DC1, 0x8DCF, 0x8DD7)


def shader_source(name: str, defines: Iterable[str] = ()) -> str:
    """A file under shaders/, with each file that it includes pasted in once.

    What follows the first line of a define is generated code, which `#include NAME` pastes in.
    """
    seen: set[str] = set()
    generated = {define.partition("\n")[0]: define.partition("\n")[2] for define in defines}

    def expand(path: str) -> str:
        if path in seen:
            return ""
        seen.add(path)
        text = GENERATED.get(path) or (SHADERS / path).read_text("utf-8")
        text = re.sub(r"(?m)^#include (\w+)$", lambda match: generated.get(match[1], ""), text)
        return re.sub(r'(?m)^#include "(.+)"$', lambda match: expand(match[1]), text)

    return "\n".join(["#version 410 core", *(f"#define {define}" for define in generated), expand(name)])


def texture_of(target: moderngl.Framebuffer) -> moderngl.Texture:
    return cast(moderngl.Texture, target.color_attachments[0])


def gl_matrix(matrix: np.ndarray) -> bytes:
    return matrix.T.astype(np.float32).tobytes()


class Program:
    """A compiled program whose inputs are set by name. Inputs that the compiler dropped are ignored."""

    def __init__(self, gl: moderngl.Context, vertex: str, fragment: str, defines: tuple[str, ...]) -> None:
        defines += ("LLVMPIPE",) * ("llvmpipe" in gl.info["GL_RENDERER"])
        try:
            self.gl_program = gl.program(
                vertex_shader=shader_source(vertex, defines), fragment_shader=shader_source(fragment, defines)
            )
        except moderngl.Error as error:
            lines = [line for line in str(error).rpartition("===")[2].splitlines() if "warning" not in line]
            log = " ".join(" ".join(lines).split())[:300]
            raise FootcandleError(
                f"The driver of {gl.info['GL_RENDERER']} cannot compile {fragment} ({log}). {DRIVER_REMEDY}"
            ) from error
        members = self._members = {name: cast(Any, self.gl_program[name]) for name in self.gl_program}
        blocks = [name for name, member in members.items() if isinstance(member, moderngl.UniformBlock)]
        samplers = [name for name, member in members.items() if getattr(member, "gl_type", None) in _SAMPLER_TYPES]
        # Even a sampler that is never set gets a unit, as strict drivers draw nothing if two kinds share unit 0.
        # Blocks are counted apart, which keeps samplers off the last of macOS's 16 units, where moderngl works.
        self._slots = {name: slot for names in (blocks, samplers) for slot, name in enumerate(names)}
        for name, slot in self._slots.items():
            members[name].value = slot

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def set(self, **inputs: Any) -> None:
        """Values are textures, buffers for uniform blocks, bytes or plain numbers, or functions that give those."""
        for name in inputs.keys() & self._members.keys():
            value = inputs[name]
            value = value() if callable(value) else value
            if (slot := self._slots.get(name)) is not None:
                value.bind_to_uniform_block(slot) if isinstance(value, moderngl.Buffer) else value.use(slot)
            elif isinstance(value, bytes):
                self._members[name].write(value)
            else:
                self._members[name].value = value


class Device:
    def __init__(self) -> None:
        self.gl = best_context()
        self.gl.gc_mode = "auto"
        self.gl.depth_func = "<="
        self.name: str = self.gl.info["GL_RENDERER"]
        drawn_by.name = self.name
        self.max_texture_px: int = self.gl.info["GL_MAX_TEXTURE_SIZE"]
        self.program = functools.cache(functools.partial(Program, self.gl))
        self._covers: dict[Program, moderngl.VertexArray] = {}
        self.slicer = Slicer(self.gl)
        # Each copies a finished picture into its pixel buffer; see readback.py.
        self.unsent_pictures: list[Callable[[], None]] = []
        self.start_stats(timed=False)

    def cover(self, target: moderngl.Framebuffer, name: str, defines: tuple[str, ...] = (), /, **inputs: Any) -> None:
        """Runs shaders/passes/NAME.frag, or shaders/FOLDER/NAME.frag, on every pixel of the target's viewport."""
        self._covering(target, name, defines, inputs).render(moderngl.TRIANGLES, vertices=3)
        self.stats.draw_calls += 1

    def cover_area(
        self,
        target: moderngl.Framebuffer,
        area: Iterable[Region],
        name: str,
        defines: tuple[str, ...],
        inputs: dict[str, Any],
    ) -> None:
        """As `cover`, on those rectangles."""
        for _ in self.cover_parts(target, area, name, defines, inputs):
            pass

    def cover_parts(
        self,
        target: moderngl.Framebuffer,
        parts: Iterable[Region],
        name: str,
        defines: tuple[str, ...],
        inputs: dict[str, Any],
    ) -> Iterator[Region]:
        """As `cover`, on one rectangle after another. Nothing else may draw until the last is done."""
        array = self._covering(target, name, defines, inputs)
        for target.viewport in parts:
            array.render(moderngl.TRIANGLES, vertices=3)
            self.stats.draw_calls += 1
            yield target.viewport
        target.viewport = 0, 0, *target.size

    def _covering(
        self, target: moderngl.Framebuffer, name: str, defines: tuple[str, ...], inputs: dict[str, Any]
    ) -> moderngl.VertexArray:
        program = self.program("passes/cover.vert", f"{name}.frag" if "/" in name else f"passes/{name}.frag", defines)
        if program not in self._covers:
            self._covers[program] = self.gl.vertex_array(program.gl_program, [])
        target.use()
        program.set(**inputs)
        return self._covers[program]

    def state(
        self,
        depth_test: bool = False,
        depth_clamp: bool = False,
        blend: tuple[int, ...] = (),
        least_alpha: bool = False,
    ) -> None:
        """With `least_alpha`, blending keeps the smaller alpha."""
        gl: Any = self.gl
        gl.enable_only(moderngl.DEPTH_TEST * depth_test | moderngl.BLEND * bool(blend))
        (gl.enable_direct if depth_clamp else gl.disable_direct)(_GL_DEPTH_CLAMP)
        if blend:
            gl.blend_func, gl.blend_equation = (
                blend,
                (moderngl.FUNC_ADD, moderngl.MIN if least_alpha else moderngl.FUNC_ADD),
            )

    def send_pictures(self) -> None:
        while self.unsent_pictures:
            self.unsent_pictures.pop()()

    def check_memory(self) -> None:
        if self.gl.error == "GL_OUT_OF_MEMORY":
            raise FootcandleError("The GPU ran out of memory. Render smaller, or use smaller textures or fewer probes.")

    def start_stats(self, timed: bool) -> Stats:
        """Timing waits for the GPU after each pass, which slows a frame a little."""
        self.stats, self._timed = Stats(), timed
        return self.stats

    @contextlib.contextmanager
    def timing(self, name: str) -> Iterator[None]:
        times_s = self.stats.pass_s
        start_s, before_s = time.perf_counter(), sum(times_s.values())
        yield
        if self._timed:
            self.gl.finish()
            within_s = sum(times_s.values()) - before_s
            times_s[name] = times_s.get(name, 0.0) + time.perf_counter() - start_s - within_s

    def texture(self, size: tuple[int, int], dtype: str, components: int = 4) -> moderngl.Texture:
        """An unfiltered texture to draw into."""
        return self._unfiltered(self.gl.texture(size, components, dtype=dtype))

    def texture_with(self, pixels: np.ndarray) -> moderngl.Texture:
        """An unfiltered float texture."""
        texture = self.texture((pixels.shape[1], pixels.shape[0]), "f4", pixels.shape[2])
        texture.write(np.ascontiguousarray(pixels, np.float32))
        return texture

    def picture(self, pixels: np.ndarray) -> moderngl.Texture:
        """A filtered float texture that repeats sideways, as a panorama does. One that is too large is thinned."""
        step = -(-max(pixels.shape[:2]) // self.max_texture_px)
        pixels = np.ascontiguousarray(pixels[::step, ::step], "f4")
        texture = self.gl.texture((pixels.shape[1], pixels.shape[0]), pixels.shape[2], pixels, dtype="f4")
        texture.repeat_y = False
        return texture

    def depth_texture(self, size: tuple[int, int]) -> moderngl.Texture:
        texture = self.gl.depth_texture(size)
        texture.compare_func = ""
        return self._unfiltered(texture)

    def target(self, size: tuple[int, int], dtype: str, components: int = 4) -> moderngl.Framebuffer:
        return self.gl.framebuffer([self.texture(size, dtype, components)])

    @staticmethod
    def _unfiltered(texture: moderngl.Texture) -> moderngl.Texture:
        texture.filter = moderngl.NEAREST, moderngl.NEAREST
        texture.repeat_x = texture.repeat_y = False
        return texture


@functools.cache
def shared_device() -> Device:
    """The process's one device. A second context would have to be made current around every call."""
    return Device()
