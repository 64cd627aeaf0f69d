"""The structs and constants that Python and shaders/raytrace share."""

from ..gpu.structs import GpuStruct, declare_constants

# Marks a node of a tree as a leaf.
LEAF = 1 << 31
# As in shaders/lib/shading_point.glsl.
SHADOW_RAY, DIFFUSE_RAY, GLOSSY_RAY, TRANSMISSION_RAY = range(1, 5)
# A part's flags: it stops rays of bounced light; it casts shadows; some rays pass it; it is solid glass; it glows; its
# glow is found only by looking for it; much of what it reflects may go one way; and that is so at a slant.
BOUNCES, CASTS, HAS_HOLES, REFRACTS, GLOWS, ONLY_SAMPLED, GLOSSY, POLISHED = (1 << bit for bit in range(8))
# It stops reflected rays, and those that have passed through glass. A glow point may shine only along its normal.
IS_REFLECTED, IS_TRANSMITTED, ONE_SIDED = (1 << bit for bit in range(8, 11))
# A sensor's roughness, if it gathers for a diffuse surface.
DIFFUSE = -1.0
# Lists are laid out in square blocks of texels, so that neighbours in a list are shaded together.
BLOCK_PX = 4
MAX_FOCI = 12
# The walls around a surfel are looked for by this many rays, which go this far.
FENCES, FENCE_REACH_CELLS = 8, 2.5

declare_constants(
    "ray_constants",
    BOUNCES=BOUNCES,
    CASTS=CASTS,
    HAS_HOLES=HAS_HOLES,
    REFRACTS=REFRACTS,
    GLOWS=GLOWS,
    ONLY_SAMPLED=ONLY_SAMPLED,
    GLOSSY=GLOSSY,
    POLISHED=POLISHED,
    IS_REFLECTED=IS_REFLECTED,
    ONE_SIDED=ONE_SIDED,
    DIFFUSE=DIFFUSE,
    BLOCK_PX=BLOCK_PX,
    MAX_FOCI=MAX_FOCI,
    FENCE_REACH_CELLS=FENCE_REACH_CELLS,
)

TRIANGLE = GpuStruct(
    "Triangle",
    corner="vec3",
    # Counted from its instance's first.
    part="int",
    edge1="vec3",
    # Twice its copy's number, counted likewise, and one more if that is mirrored.
    copy="int",
    edge2="vec3",
    # Within its primitive.
    number="int",
)

INSTANCE = GpuStruct(
    "Instance",
    # Each row has the inverse of the linear part, and then the translation itself, which is taken off first.
    local_from_world="mat3x4",
    # Its tree's origin and step.
    frame="vec4",
    first_node="int",
    end_node="int",
    first_triangle="int",
    first_part="int",
    first_copy="int",
)

PART = GpuStruct(
    "Part",
    flags="int",
    visibility_class="int",
    ior="float",
    # The chance that a square metre has of a glow point, for each unit of luminance.
    glow_density="float",
    # As `Micromaps.layouts` has them.
    passage_map="ivec4",
    glow_map="ivec4",
    # Of a medium: what it absorbs in each metre, and its density.
    extinction="vec4",
    medium_albedo="vec3",
    first_copy="int",
    medium_glow="vec3",
)

# `density` is its chance for each square metre, and `glow` is dimmed by its coverage. The flags are as a part's.
GLOW_POINT = GpuStruct("GlowPoint", position="vec3", density="float", normal="vec3", flags="int", glow="vec3")

HIT = GpuStruct(
    "HitRecord",
    # Where its triangle's vertices start in the table of vertices, and its copy's place in the hits' own table.
    vertices="ivec3",
    copy="int",
    direction="vec3",
    footprint_m="float",
    weights="vec2",
    ray_type="int",
    receiver_class="float",
)
COPY = GpuStruct("CopyRecord", rows="mat3x4", values="mat3x4")

SENSOR_POINT = GpuStruct(
    "SensorPoint",
    position="vec3",
    # The finest surfel that its rays need.
    min_cell_m="float",
    # Zero for a point in the air, which gathers from all sides.
    normal="vec3",
    visibility_class="float",
)
SENSOR_RUN = GpuStruct("SensorRun", first="int", count="int")

SURFEL = GpuStruct(
    "Surfel",
    key="uvec2",
    number="int",
    # Octahedral, in 15 bits each.
    normal="int",
    position="vec3",
    # Planes beyond which it must not be used: an octahedral normal in 20 bits, and a distance in cells in 12.
    fences="uvec4",
    more_fences="uvec4",
)
