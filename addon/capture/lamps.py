"""What a Blender lamp emits for each of its watts, as Cycles has it. The light panel and the capture share this."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, cast

import bpy
import mathutils
import numpy as np

from ...renderer.core.diagnostics import Diagnostic, Say
from ...renderer.core.errors import FootcandleError
from ...renderer.formats.luminaires import cycles
from ...renderer.formats.luminaires.reader import luminaire_text, parse_luminaire
from ...renderer.photometry import units
from ...renderer.photometry.profiles import Profile
from ...renderer.scene.lights import Area, Emitter, Point, Spot, Sun
from ...renderer.scene.quantities import Unit, per_intensity, solid_angle
from ..properties.declared import ours
from .color_space import to_rec709
from .sockets import surface_socket
from .surfaces import read_surface
from .values import Values

_MIN_SIZE_M = 1e-6
# Beside the units of light, the quantities that a lamp may be set in.
WATTS, DIMMER = "WATTS", "DIMMER"
_USUAL_UNIT_SCALES = (1.0, 0.01, 0.001, 0.1, 0.3048, 0.0254)


class NodeEmission(NamedTuple):
    color: np.ndarray
    ies_node: Any
    # As `Values` has it.
    falloff: tuple[str, float] | None = None


class Output(NamedTuple):
    emitter: Emitter
    color: np.ndarray
    # The light's `intensity` for each watt of the lamp's power.
    per_watt: float
    profile: Profile | None = None
    # Set if the profile is that of a Cycles IES node, rather than one loaded in our panel.
    ies_node: Any = None
    # What its nodes and Blender's temperature multiply the lamp's colour by.
    color_filter: np.ndarray = np.ones(3)
    # The `LightOptions` that its nodes set.
    options: dict[str, Any] = {}

    @property
    def luminous_per_watt(self) -> float:
        """The same with the colour's luminance, which a meter would see."""
        return self.per_watt * float(units.REC709_LUMINANCE @ self.color)

    @property
    def has_luminaire(self) -> bool:
        return bool(self.profile and not self.ies_node)

    def quantity_per_watt(self, quantity: str, group: Any) -> float:
        if quantity == WATTS:
            return 1.0
        if quantity == DIMMER:
            if not (self.profile and self.has_luminaire):
                return 0.0
            full_lumens = (group.lumens_override or self.profile.lumens()) * group.maintenance_factor
            return self.quantity_per_watt("LUMENS", group) / full_lumens
        unit = cast(Unit, quantity.lower())
        return self.luminous_per_watt * per_intensity(unit, self.emitter, self.profile, group.distance_m, group.area_m2)


def node_emission(lamp: Any, say: Say) -> NodeEmission | None:
    """What the node tree of a lamp emits, as one colour. None if it has no tree."""
    if (resolved := surface_socket(lamp)) is None:
        return None
    values = Values(say, of_lamp=True)
    emission = read_surface(values, resolved).emission
    if not emission.constant:
        values.simplify("its texture")
    values.report("Lamp", lamp.name_full)
    return NodeEmission(values.flattened(emission).factor, values.ies_node, values.falloff)


def _falloff_options(kind: str, smooth: float, metres_per_unit: float) -> dict[str, Any]:
    """A Light Falloff node multiplies the light by a power of the distance in units, and by d² / (smooth + d²)."""
    if kind == "Quadratic" and not smooth:
        return {}
    return {
        "custom_falloff": True,
        "falloff_constant": {"Quadratic": smooth, "Constant": 1.0}.get(kind, 0.0) * metres_per_unit**2,
        "falloff_linear": (kind == "Linear") * metres_per_unit,
        "falloff_quadratic": float(kind == "Quadratic"),
        # Smooth keeps a linear falloff from growing past what it is at about this distance.
        "near_clamp_m": (kind == "Linear") * 2 * math.sqrt(smooth) * metres_per_unit,
    }


def lamp_output(lamp: Any, matrix: mathutils.Matrix, metres_per_unit: float, say: Say) -> Output:
    emitter = lamp_emitter(lamp, matrix, metres_per_unit)
    nodes = node_emission(lamp, say) or NodeEmission(np.ones(3), None)
    color = to_rec709(np.array(lamp.color)) * nodes.color
    # Cycles ignores the unit scale, so a lamp must light the scaled scene as it does the unscaled one.
    per_watt = (
        units.CANDELA_PER_AREA_WATT if lamp.type == "AREA" else units.CANDELA_PER_POINT_WATT
    ) * metres_per_unit**2
    per_watt = units.LUX_PER_SUN_WATT if lamp.type == "SUN" else per_watt
    warmth = to_rec709(np.array(lamp.temperature_color)) if getattr(lamp, "use_temperature", False) else 1
    if bpy.app.version >= (4, 5):
        per_watt *= 2**lamp.exposure * (1 if lamp.normalize else lamp.area(matrix_world=matrix))
    options = _falloff_options(*nodes.falloff, metres_per_unit) if nodes.falloff and lamp.type != "SUN" else {}
    plain = Output(emitter, color * warmth, per_watt, color_filter=nodes.color * warmth, options=options)
    try:
        return plain if lamp.type == "SUN" else _with_profile(plain, ours(lamp).profile, nodes.ies_node)
    except FootcandleError as error:
        say(Diagnostic("unsupported", lamp.name, f"Lamp '{lamp.name}' is drawn without its profile. {error}"))
        return plain


def typed_unit_scale(lamp: Any, matrix: mathutils.Matrix, likely: Iterable[float]) -> float | None:
    """The metres per unit at which the lamp's watts give what was typed. None for a lamp that is set in watts."""
    group = ours(lamp)
    if group.held_quantity in ("", WATTS) or lamp.type == "SUN":
        return None
    if group.held_metres_per_unit:
        return float(f"{group.held_metres_per_unit:.7g}")
    # Release 0.1.0 did not store it.
    for scale in (*likely, *_USUAL_UNIT_SCALES):
        per_watt = lamp_output(lamp, matrix, scale, lambda _: None).quantity_per_watt(group.held_quantity, group)
        if math.isclose(group.held_watts * per_watt, group.held_value, rel_tol=0.01):
            return scale
    return None


def output_in_scene(obj: Any, matrix: mathutils.Matrix, metres_per_unit: float, say: Say) -> Output:
    """A lamp that is linked, or shared with a scene of another unit scale, gives the light that was typed for it."""
    output = lamp_output(obj.data, matrix, metres_per_unit, say)
    typed_in = typed_unit_scale(obj.data, obj.original.matrix_basis, [metres_per_unit]) or metres_per_unit
    if typed_in == metres_per_unit:
        return output
    advice = unit_scale_advice(obj.data, typed_in, metres_per_unit)
    say(Diagnostic("note", obj.data.name, f"Lamp '{obj.data.name}': {advice}"))
    return output._replace(per_watt=output.per_watt * (typed_in / metres_per_unit) ** 2)


def unit_scale_advice(lamp: Any, typed_in: float, shown_in: float) -> str:
    factor = (typed_in / shown_in) ** 2
    return (
        f"It was set at a unit scale of {typed_in:g}. Footcandle draws and exports the light that was set, but in this "
        f"scene Cycles and EEVEE show it {max(factor, 1 / factor):,.6g} times too {'dim' if factor > 1 else 'bright'}. "
        + ("Make a library override of its data." if lamp.original.library else "Give this scene a copy of its own.")
    )


def _with_profile(plain: Output, text: bpy.types.Text | None, ies_node: Any) -> Output:
    emitter = plain.emitter
    if text:
        # The profile deals out the plain lamp's lumens, so an engine that knows no profiles still gets that much light.
        profile = parse_luminaire(text.as_string(), text.name)
        per_watt = plain.per_watt * solid_angle(emitter) / profile.lumens()
        # Blender's cone stops at a hemisphere, which would cut off the profile's upward light.
        if isinstance(emitter, Spot) and emitter.outer_rad > math.pi / 2 - 1e-4:
            emitter = Point(emitter.radius_m, emitter.soft_falloff)
        return plain._replace(emitter=emitter, per_watt=per_watt, profile=profile)
    if ies_node:
        content, name = ies_node_text(ies_node)
        parse_luminaire(content, name)
        profile = cycles.as_cycles_shows(content, isinstance(emitter, Area))
        return plain._replace(per_watt=plain.per_watt * cycles.FACTOR_PER_CANDELA, profile=profile, ies_node=ies_node)
    return plain


def ies_node_text(node: Any) -> tuple[str, str]:
    """The content and the name of the node's file."""
    if node.mode == "INTERNAL" and node.ies:
        return node.ies.as_string(), node.ies.name
    if node.mode == "INTERNAL" or not node.filepath:
        raise FootcandleError("Its IES node has no file. Choose one, or remove the node.")
    path = Path(bpy.path.abspath(node.filepath, library=node.id_data.library))
    return luminaire_text(path), str(path)


def lamp_emitter(lamp: Any, matrix: mathutils.Matrix, metres_per_unit: float) -> Emitter:
    # Blender 5 would give single precision, and so call a bake from Blender 4 stale.
    scale_m = (np.maximum(np.linalg.norm(np.array(matrix, float)[:3, :3], axis=0), 1e-9) * metres_per_unit).tolist()
    if lamp.type == "SUN":
        return Sun(min(lamp.angle, math.pi))
    if lamp.type == "AREA":
        size_y = lamp.size_y if lamp.shape in ("RECTANGLE", "ELLIPSE") else lamp.size
        size_m = max(lamp.size * scale_m[0], _MIN_SIZE_M), max(size_y * scale_m[1], _MIN_SIZE_M)
        return Area(size_m, "ellipse" if lamp.shape in ("DISK", "ELLIPSE") else "rectangle", min(lamp.spread, math.pi))
    radius_m = lamp.shadow_soft_size * metres_per_unit
    if lamp.type == "POINT":
        return Point(radius_m, lamp.use_soft_falloff)
    outer_rad = lamp.spot_size / 2
    inner_rad = math.acos(min(math.cos(outer_rad) + (1 - math.cos(outer_rad)) * lamp.spot_blend, 1))
    stretch = scale_m[0] / scale_m[2], scale_m[1] / scale_m[2]
    return Spot(radius_m, lamp.use_soft_falloff, inner_rad, outer_rad, "smoothstep", stretch)
