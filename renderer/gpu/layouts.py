"""The structs and constants that Python and the shaders share."""

from .structs import GENERATED as GENERATED
from .structs import GpuStruct, declare_constants

# A distance beyond everything: the depth of a pixel that shows no surface, or the length of a ray that hits none.
FAR = 1e30
# In place of the number of a layer, a probe or a triangle.
NONE = -1
TABLE_WIDTH = 8192
# A tile's mask of lights has this many bits. A scene may have any number of batches.
BATCH_LIGHTS = 128
TILE_PX, CELL_PX = 16, 4
MAX_MEDIA_BOXES = 64
# A face's shadow maps: its widest, and the finer ones over that.
MAX_SHADOW_LEVELS = 4
SUN, BULB, AREA = range(3)
# In place of the cosine at the edge of a lamp's cone.
NO_CONE = -100.0
IRRADIANCE_GRID, SKY_GRID, CONSTANT_FILL = range(3)
SPHERE, BOX = range(2)

declare_constants(
    "constants",
    FAR=FAR,
    NONE=NONE,
    NO_CONE=NO_CONE,
    TABLE_WIDTH=TABLE_WIDTH,
    TABLE_SHIFT=TABLE_WIDTH.bit_length() - 1,
    BATCH_LIGHTS=BATCH_LIGHTS,
    TILE_PX=TILE_PX,
    CELL_PX=CELL_PX,
    MAX_SHADOW_LEVELS=MAX_SHADOW_LEVELS,
    MAX_MEDIA_BOXES=MAX_MEDIA_BOXES,
    **{name: float(kind) for name, kind in {"SUN": SUN, "BULB": BULB, "AREA": AREA}.items()},
    IRRADIANCE_GRID=float(IRRADIANCE_GRID),
    SKY_GRID=float(SKY_GRID),
    CONSTANT_FILL=float(CONSTANT_FILL),
    BOX=float(BOX),
)

LIGHT = GpuStruct(
    "Light",
    position="vec3",
    kind="float",
    # Pixel values: irradiance for a sun, intensity for a bulb, radiance for an area.
    color="vec3",
    inverse_range="float",
    # The lamp's axes; it shines along -Z. A bulb's are divided by its cone's stretch.
    x="vec3",
    half_width="float",
    y="vec3",
    half_height="float",
    z="vec3",
    # In metres, or a sun's sine.
    radius="float",
    # A bulb's cone: the cosine in the middle of its edge, and half the edge's width.
    edge_cos="float",
    edge_half_width="float",
    smooth_edge="float",
    soft_falloff="float",
    ellipse="float",
    tan_spread="float",
    # A cone about -Z that holds all the light, once it is widened by `radius`.
    bound_cos="float",
    bound_sin="float",
)

LIGHT_OPTIONS = GpuStruct(
    "Options",
    # Layers, or NONE.
    profile="float",
    cookie="float",
    # The cookie's half size at the lamp, and how it grows with distance.
    cookie_half_size="vec2",
    cookie_growth="float",
    cookie_strength="float",
    diffuse="float",
    specular="float",
    # Constant, linear and quadratic; all zero for the inverse square.
    falloff="vec3",
    near_clamp_m="float",
    ambient="float",
)

SHADOW = GpuStruct(
    "Shadow",
    # Takes a point to the light's frame, where +Z is forward.
    frame="mat3x4",
    # nearness = depth_bias + depth_scale x stored depth.
    depth_bias="float",
    depth_scale="float",
    # 0 for no shadow, 1, or 6 for a cube; and the maps that a face has, coarsest first.
    faces="float",
    levels="float",
    # How far this sample's maps stand from the lamp's centre, and the radius left for the filter.
    jitter="vec3",
    radius="float",
    first_map="float",
    widest_penumbra="float",
    taps="float",
    # Spreads one tap over a few texels when there are many samples to average.
    min_filter_texels="float",
    # A flat lamp's half sides over `radius`; zero for a ball, which is round from every side.
    outline="vec2",
    strength="float",
    offset_m="float",
    bias_texels="float",
    max_filter_texels="float",
    # 0 unless a sun's maps leave part of the scene out.
    distance_m="float",
)

VOLUME = GpuStruct(
    "Volume",
    in_records=True,
    cells_from_world="mat3x4",
    samples="vec3",
    first_probe="float",
    # The length of a cell over that of the edge fade.
    fade="vec3",
    kind="float",
    strength="vec3",
    # 0 or 1: which of an animation's two bakes it belongs to.
    anchor="float",
)

REFLECTION_PROBE = GpuStruct(
    "ReflectionProbe",
    in_records=True,
    # Each takes a point into a unit shape.
    influence="mat3x4",
    parallax="mat3x4",
    position="vec3",
    layer="float",
    falloff="float",
    strength="float",
    shape="float",
    # NONE if it has no parallax.
    parallax_shape="float",
    # Its anchor's.
    share="float",
    has_ambient="float",
    # Probes of one rank blend. Whether the next probe has another.
    ends_rank="float",
    # How far in front of a surface to look for it.
    reach_out_m="float",
)

MIRROR = GpuStruct("Mirror", in_records=True, box_from_world="mat3x4", normal="vec3", strength="float")

FOG_VOLUME = GpuStruct(
    "FogVolume", shape_from_world="mat3x4", color="vec3", density_per_m="float", softness="float", shape="float"
)

MEDIUM_BOX = GpuStruct(
    "MediumBox",
    box_from_world="mat3x4",
    albedo="vec3",
    # With a grid, the mean of that.
    density_per_m="float",
    glow="vec3",
    anisotropy="float",
    # Its place among the density grids, or NONE; whether the camera sees it, and it casts; and its copy for the tracer.
    grid="int",
    seen="float",
    casts="float",
    copy="int",
)

DECAL = GpuStruct(
    "Decal",
    # Takes a point into the cube from -1 to 1.
    rows="mat3x4",
    axis="vec3",
    opacity="float",
    angle_cosines="vec2",
    edge_fade="float",
    normal_strength="float",
    # The scale and offset that take that cube's X and Y to the maps.
    mapping="vec4",
    tint="vec3",
    albedo_mix="float",
    emission="vec3",
    # Where it starts to fade, and over what distance.
    fade_m="vec2",
)

# The corners, in clip space, of the part of the picture that a decal may cover.
DECAL_RECTANGLE = GpuStruct("DecalRectangle", corners="vec4", decal="int")

# What a volume or a probe does to traced light.
LIGHT_STYLE = GpuStruct(
    "LightStyle",
    in_records=True,
    shape_from_world="mat3x4",
    # Half the shape's sides, over the width of its edge fade.
    fade="vec3",
    shape="float",
    fill="vec3",
    # NONE if it only fills.
    gain="float",
    # 1 if it counts for diffuse light too.
    diffuse="float",
)
