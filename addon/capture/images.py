"""Blender's images as 8-bit textures with channels gathered as glTF wants them, for graphs, and as panoramas."""

import hashlib
import math
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...renderer.core.diagnostics import Diagnostic
from ...renderer.core.lru import LruCache
from ...renderer.formats.images import encode_png
from ...renderer.scene.environment import MAX_BACKGROUND_WIDTH_PX, Environment, content_id
from ...renderer.scene.graphs import GraphImage
from ...renderer.scene.materials import Image, Lightmap, linear_to_srgb, srgb_to_linear
from ...renderer.scene.panoramas import cleaned, reduced
from ...renderer.scene.scene import Scene
from .color_space import to_rec709
from .image_files import FIRST_TILE, frame_number, frame_path, opened_like, tile_source, to_srgb

_PIXELS_AT_ONCE = 2**15
_MAX_HALF = float(np.finfo(np.float16).max)
# Of each sequence, which several nodes may play at different frames.
_KEPT_FRAMES = 4
# Enough for a world's light and background, on a frame and on one that ranks its shadows.
KEPT_WORLDS = 4


class Channel(NamedTuple):
    image: bpy.types.Image
    number: int
    premultiplied: bool
    inverted: bool = False


class Traits(NamedTuple):
    grey: bool
    beyond_unit_range: bool


def has_pixels(image: bpy.types.Image) -> bool:
    """Loads the image, if Blender has not yet."""
    return bool(np.all(np.array(image.size)))


def missing_texture(image: bpy.types.Image) -> Diagnostic:
    text = f"Texture '{image.name}' is missing or unreadable ({image.filepath}), and is left out. "
    return Diagnostic("unreadable_file", image.filepath, text + "Use File > External Data > Find Missing Files.")


def is_color(image: bpy.types.Image) -> bool:
    """Whether Blender takes its bytes to be sRGB-encoded. Float pixels are always handed out linear."""
    settings = image.colorspace_settings
    return not image.is_float and not settings.is_data and "linear" not in settings.name.lower()


def has_known_colors(image: bpy.types.Image) -> bool:
    """Whether `is_color` tells all that is needed to make its pixels linear."""
    settings = image.colorspace_settings
    return image.is_float or settings.is_data or settings.name in ("sRGB", "Linear Rec.709")


def floats(image: bpy.types.Image) -> np.ndarray:
    """RGBA, bottom row first. Those of a float image are in Rec. 709."""
    width, height = np.array(image.size)
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    if image.channels < 4:
        pixels = np.dstack([np.broadcast_to(pixels[..., :3], (height, width, 3)), np.ones((height, width), np.float32)])
    if image.alpha_mode == "NONE":
        pixels[..., 3] = 1
    return to_rec709(pixels) if image.is_float and not image.colorspace_settings.is_data else pixels


def mean_color(image: bpy.types.Image) -> np.ndarray:
    """Linear RGB, as the mean over the sphere of an equirectangular image."""
    pixels = floats(image)[..., :3]
    rows = (srgb_to_linear(pixels) if is_color(image) else pixels).mean(axis=1)
    return np.average(rows, axis=0, weights=np.sin((np.arange(len(rows)) + 0.5) * math.pi / len(rows)))


def _has_opacity(image: bpy.types.Image) -> bool:
    return image.alpha_mode in ("STRAIGHT", "PREMUL") and not image.colorspace_settings.is_data


def _strips(pixels: np.ndarray) -> list[np.ndarray]:
    """Views that each stay in the processor's cache."""
    return np.array_split(pixels, min(len(pixels), 1 + pixels[..., 0].size // _PIXELS_AT_ONCE))


def _bytes(image: bpy.types.Image, premultiplied: bool, inverted: bool, srgb: bool) -> np.ndarray:
    """Top row first, encoded as asked, so that a shader gets the values that Cycles does."""
    pixels, encoded = floats(image)[::-1], is_color(image)
    if not has_known_colors(image):
        pixels, encoded = to_srgb(pixels, image.colorspace_settings.name), True
    result = np.empty(pixels.shape, np.uint8)
    for strip, target in zip(_strips(pixels), _strips(result), strict=True):
        if image.is_float:
            strip = np.clip(np.nan_to_num(strip), 0, 1)
            if _has_opacity(image) and not premultiplied:
                strip[..., :3] = np.minimum(strip[..., :3] / np.maximum(strip[..., 3:], 1e-6), 1)
        elif premultiplied and not has_known_colors(image):
            strip[..., :3] = linear_to_srgb(srgb_to_linear(strip[..., :3]) * strip[..., 3:])
        elif premultiplied:
            strip[..., :3] *= strip[..., 3:]
        if encoded and (inverted or not srgb):
            strip[..., :3] = srgb_to_linear(strip[..., :3])
        if inverted:
            strip = 1 - strip
        if srgb and (inverted or not encoded):
            strip[..., :3] = linear_to_srgb(strip[..., :3])
        strip *= 255
        strip += 0.5
        target[:] = strip
    return result


def _is_encoded(image: bpy.types.Image) -> bool:
    """Whether a graph gets it as sRGB bytes."""
    return is_color(image) or not has_known_colors(image)


def _whole(image: bpy.types.Image, premultiplied: bool) -> Image:
    """For a graph, which can have all of a float image's range."""
    if not image.is_float:
        return Image(_bytes(image, premultiplied, False, _is_encoded(image)))
    pixels = np.nan_to_num(floats(image)[::-1])
    if _has_opacity(image) and not premultiplied:
        pixels[..., :3] /= np.maximum(pixels[..., 3:], 1e-6)
    return Image(pixels.clip(-_MAX_HALF, _MAX_HALF).astype(np.float16))


def _gathered(channels: tuple[Channel | None, ...], srgb: bool) -> np.ndarray:
    """As large as the largest of their images."""
    wanted = {(channel.image, channel.premultiplied, channel.inverted) for channel in channels if channel}
    sources = {source: _bytes(*source, srgb) for source in wanted}
    # Most textures are one image as it stands, which needs no copy.
    in_place = len(sources) == 1 and all(channel.number == i for i, channel in enumerate(channels) if channel)
    height, width = np.max([source.shape[:2] for source in sources.values()], axis=0)
    pixels = next(iter(sources.values())) if in_place else np.empty((height, width, 4), np.uint8)
    for number, channel in enumerate(channels):
        if not channel:
            pixels[..., number] = 255
        elif not in_place:
            values = sources[channel.image, channel.premultiplied, channel.inverted][..., channel.number]
            if values.shape != (height, width):
                rows, columns = (
                    np.arange(new) * old // new for old, new in zip(values.shape, (height, width), strict=True)
                )
                values = values[rows][:, columns]
            pixels[..., number] = values
    return pixels


def panorama_pixels(image: bpy.types.Image) -> np.ndarray:
    """As an Environment Texture shows it."""
    pixels = floats(image)[::-1]
    for strip in () if image.is_float else _strips(pixels):
        colors = strip[..., :3] * strip[..., 3:] if _has_opacity(image) else strip[..., :3]
        strip[..., :3] = srgb_to_linear(colors) if is_color(image) else colors
    return reduced(cleaned(pixels), MAX_BACKGROUND_WIDTH_PX)


class Images:
    """Reads each image once, however many materials and frames use it."""

    def __init__(
        self, environments: LruCache[Environment] | None = None, is_awaited: Callable[[Any], bool] = lambda _: False
    ) -> None:
        """`is_awaited` is given the nodes of a panorama, and says whether that is still being made."""
        self._is_awaited = is_awaited
        self.by_id: dict[str, Image] = {}
        self._see_through: dict[str, bool] = {}
        self._cut_out: dict[str, bool] = {}
        self._traits: dict[str, Traits] = {}
        self._content_ids: dict[str, str] = {}
        self._panoramas: dict[str, np.ndarray] = {}
        self._last_frame: int | None = None
        self.lightmaps: dict[str, Lightmap] = {}
        self.environments = environments or LruCache[Environment](KEPT_WORLDS)

    def forget(self, names: Collection[str]) -> None:
        """Of images that were edited."""
        for name in names:
            if name in self._panoramas or name in self._content_ids:
                self.environments.clear()
            for table in (table for table in vars(self).values() if isinstance(table, dict)):
                # A key is an image's name, or a text that quotes the names of several.
                for key in [key for key in table if key == name or repr(name) in key]:
                    del table[key]

    def keep_only(self, scene: Scene) -> None:
        self.by_id, self.lightmaps = dict(scene.images), dict(scene.lightmaps)

    def content_id(self, image: bpy.types.Image) -> str:
        if image.name_full not in self._content_ids:
            self._content_ids[image.name_full] = content_id(floats(image))
        return self._content_ids[image.name_full]

    def lightmap(self, image: bpy.types.Image) -> str:
        """Returns its id."""
        if image.name_full not in self.lightmaps:
            pixels = cleaned(floats(image)[::-1])
            self.lightmaps[image.name_full] = Lightmap(
                srgb_to_linear(pixels).astype("f4") if is_color(image) else pixels
            )
        return image.name_full

    def panorama(self, image: bpy.types.Image) -> np.ndarray:
        if image.name_full not in self._panoramas:
            self._panoramas[image.name_full] = panorama_pixels(image)
        return self._panoramas[image.name_full]

    def is_premultiplied(self, node: bpy.types.ShaderNodeTexImage) -> bool:
        """Cycles darkens an Image Texture's colour by its alpha, unless the Alpha output is in use."""
        image = node.image
        # These depths, in bits a pixel, have no alpha channel.
        if (
            ("Alpha" in node.outputs and node.outputs["Alpha"].is_linked)
            or not _has_opacity(image)
            or image.depth in (8, 24, 96)
        ):
            return False
        if image.name_full not in self._see_through:
            self._see_through[image.name_full] = bool(floats(image)[..., 3].min() < 1)
        return self._see_through[image.name_full]

    def traits(self, image: bpy.types.Image) -> Traits:
        if image.name_full not in self._traits:
            colors = floats(image)[..., :3]
            some = colors[:: 1 + len(colors) // 256, :: 1 + colors.shape[1] // 256]
            beyond = image.is_float and not -0.01 < colors.min() <= colors.max() < 1.01
            self._traits[image.name_full] = Traits(bool(np.abs(np.diff(some)).mean() < 0.01), bool(beyond))
        return self._traits[image.name_full]

    def for_graph(self, node: Any, frame: int) -> GraphImage | None:
        """What an Image or Environment Texture shows. None if it cannot be read."""
        image, fades = node.image, "Alpha" in node.outputs and node.outputs["Alpha"].is_linked
        if image.source in ("SEQUENCE", "MOVIE"):
            number = frame_number(node.image_user, frame)
            key = self._part(image, path := frame_path(image, number), f"{path.name} {number}", not fades, number)
            frames = [other for other in self.by_id if other.startswith(repr(["part", image.name_full])[:-1])]
            for other in frames[:-_KEPT_FRAMES] if frame != self._last_frame else ():
                del self.by_id[other]
            self._last_frame = frame
            return self._graph_image(image, {-1: key})
        if image.source == "TILED":
            numbers = [tile.number for tile in image.tiles]
            keys = {n - FIRST_TILE: self._part(image, tile_source(image, n), str(n), not fades) for n in numbers}
            return self._graph_image(image, keys)
        if not has_pixels(image):
            return None
        premultiplied = self.is_premultiplied(node)
        if image.is_float:
            if (key := repr(["float", image.name_full, premultiplied])) not in self.by_id:
                self.by_id[key] = _whole(image, premultiplied)
            return GraphImage((key,))
        # Gathered as the plain look gathers it, so that the two can share it.
        channels = tuple(Channel(image, i, premultiplied) if i < 3 or fades else None for i in range(4))
        return GraphImage((self.decoded(channels, _is_encoded(image)),), _is_encoded(image))

    def computed(self, nodes: Any, colors: Callable[[], np.ndarray]) -> GraphImage:
        """The panorama of those nodes, as linear RGB, top row first. The last one stands in while it is awaited."""
        if (key := f"computed {hashlib.sha256(nodes.text.encode()).hexdigest()[:16]}") not in self.by_id:
            if self._is_awaited(nodes):
                key = next((own for own in reversed(self.by_id) if own.startswith("computed ")), "computed grey")
                self.by_id.setdefault(key, Image(np.full((1, 1, 4), 0.5, np.float16)))
                return GraphImage((key,))
            pixels = np.pad(colors().clip(0, _MAX_HALF), ((0, 0), (0, 0), (0, 1)), constant_values=1)
            self.by_id[key] = Image(pixels.astype(np.float16))
        return GraphImage((key,))

    def _part(
        self, image: bpy.types.Image, source: Path | bytes, name: str, premultiplied: bool, frame: int = 0
    ) -> str | None:
        premultiplied &= _has_opacity(image)
        if (key := repr(["part", image.name_full, name, premultiplied])) not in self.by_id:
            with opened_like(image, source, frame) as part:
                if not has_pixels(part):
                    return None
                self.by_id[key] = _whole(part, premultiplied)
        self.by_id[key] = self.by_id.pop(key)
        return key

    def _graph_image(self, image: bpy.types.Image, keys: dict[int, str | None]) -> GraphImage | None:
        """`keys` are by tile, or under -1. A tile that is not of the first one's depth is left out."""
        kinds = {tile: self.by_id[key].pixels.dtype for tile, key in keys.items() if key}
        tiles = [tile for tile, kind in kinds.items() if kind == next(iter(kinds.values()))]
        if not tiles:
            return None
        srgb = kinds[tiles[0]] == np.uint8 and _is_encoded(image)
        return GraphImage(tuple(keys[tile] for tile in tiles), bool(srgb), tuple(tile for tile in tiles if tile >= 0))

    def is_cut_out(self, key: str) -> bool:
        """Whether its alpha lies between clear and opaque only along the edges of shapes, as a leaf card's does."""
        if key not in self._cut_out:
            alpha = self.by_id[key].pixels[..., 3]
            alpha = alpha if alpha.dtype == np.uint8 else alpha * 255
            partial = (alpha > 8) & (alpha < 247)
            # What is still partial a few texels away in each direction is a see-through area, not an edge.
            for shift in ((0, 3), (3, 0), (3, 3), (3, -3)):
                partial &= np.roll(partial, shift, (0, 1))
            self._cut_out[key] = bool(
                min(alpha.shape) >= 32 and partial.mean() < 1e-4 and alpha.min() <= 8 < 247 <= alpha.max()
            )
        return self._cut_out[key]

    def add(self, channels: tuple[Channel | None, ...], srgb: bool, clipped: bool = False) -> str:
        """Gathers red, green, blue and alpha; a missing one is white. Returns the id of the result.

        A `clipped` one gets a border of one texel in which those channels are zero.
        """
        return self.decoded(channels, srgb, clipped)

    def decoded(self, channels: tuple[Channel | None, ...], srgb: bool, clipped: bool = False) -> str:
        """As `add`, which a subclass may put off."""
        key = repr([srgb, clipped, *(channel and (channel.image.name_full, *channel[1:]) for channel in channels)])
        if key not in self.by_id:
            pixels = _gathered(channels, srgb)
            if clipped:
                height, width = pixels.shape[:2]
                inner, pixels = pixels, np.empty((height + 2, width + 2, 4), np.uint8)
                pixels[:] = [255 * (not channel or channel.inverted) for channel in channels]
                pixels[1:-1, 1:-1] = inner
            self.by_id[key] = Image(pixels)
        return key

    def png(self, key: str) -> bytes:
        return encode_png(self.by_id[key])
