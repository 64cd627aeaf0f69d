"""Which stored bakes each setting, table and field of a scene invalidates. A test fails for any that is not listed.

Users' files hold digests of these lists, so `version_1` lists never change, in content or in order. Anything new
goes under `added` if it can change baked light, and under `ignored` if it cannot. What is `added` enters a digest
only while it differs from its default, so older bakes stay current. That default must mean "as before".
"""

from typing import NamedTuple

from msgspec import Struct

from ...photometry.profiles import Profile
from ...scene.decals import Decal, DecalOptions
from ...scene.geometry import Instance, Mesh, Primitive, Visibility
from ...scene.graphs import Graph, GraphImage, Node
from ...scene.lights import Area, Light, LightOptions, Point, ShadowOptions, Spot, Sun
from ...scene.materials import Image, Material, Texture
from ...scene.probes import Probe, ProbeOptions
from ...scene.scene import Scene
from ...scene.volumes import Volume
from ...scene.world import Panorama, World


class Inputs(NamedTuple):
    """Field names, separated by spaces."""

    version_1: str = ""
    added: str = ""
    # A field that is also under `version_1` is hashed as its default.
    ignored: str = ""
    # Added fields that hold an id or a list of ids, with the table of each. What they name is hashed, not the name.
    ids: dict[str, str] = {}


FIELDS: dict[type[Struct], Inputs] = {
    # A table that is only reached through ids, such as the images, needs no place under `added`.
    Scene: Inputs(
        version_1="images materials meshes instances lights profiles panoramas worlds decals",
        ignored="cameras meters volumes grids probes reflections lightmaps fog_volumes portals",
    ),
    Image: Inputs(version_1="pixels"),
    Texture: Inputs(version_1="image uv_set offset rotation_rad scale wrap nearest"),
    Material: Inputs(
        version_1="base_color alpha alpha_mode alpha_cutoff metallic roughness emissive ior specular specular_color "
        "transmission thickness absorption_per_m coat coat_roughness coat_normal_scale sheen sheen_roughness "
        "normal_scale occlusion_strength double_sided unlit world_factor world_specular_factor blend_mode "
        "density_per_m translucency translucency_color textures lightmap",
        added="anisotropy anisotropy_rotation_rad iridescence iridescence_ior iridescence_thickness_nm dispersion "
        "diffuse_transmission diffuse_transmission_color graph diffuse_roughness single_scattering",
        # The lobe of a sheen changes its bounce too little to outdate bakes of release 0.1.0.
        ignored="phase_anisotropy lightmap microfiber_sheen",
    ),
    Graph: Inputs(added="nodes numbers tables images object_values lobes", ignored="side_px"),
    GraphImage: Inputs(added="ids srgb tiles", ids={"ids": "images"}),
    Node: Inputs(version_1="op inputs options"),
    Mesh: Inputs(version_1="primitives", added="signature"),
    Primitive: Inputs(
        version_1="positions indices normals tangents colors uv_sets topology light second_uvs",
        added="attributes",
        ignored="motion other_lights",
    ),
    Instance: Inputs(
        version_1="mesh materials matrices visibility moves",
        added="values",
        ignored="lineage motion strands",
    ),
    Visibility: Inputs(
        version_1="camera shadow diffuse receives_shadows cast_distance_m wind_sway opacity receives_decals "
        "baked_light lightmap_scale unlit_by not_blocking",
        ignored="probe holdout shadow_catcher glossy transmission",
    ),
    Light: Inputs(
        version_1="emitter pose intensity color range_m casts_shadow lineage profile cookie options shadow "
        "receiver_set blocker_sets of_world",
        # A lamp's layer counts, and `digests` adds it.
        ignored="lineage mask_channel dimming",
    ),
    Sun: Inputs(version_1="angular_diameter_rad"),
    Point: Inputs(version_1="radius_m soft_falloff"),
    Spot: Inputs(version_1="radius_m soft_falloff inner_rad outer_rad edge stretch"),
    Area: Inputs(version_1="size_m shape spread_rad"),
    LightOptions: Inputs(
        version_1="bake_mode cookie_strength cookie_size_m ignore_housing housing_size_m distance_fade fade_begin_m "
        "shadow_fade_begin_m fade_length_m diffuse_factor specular_factor ambient custom_falloff falloff_constant "
        "falloff_linear falloff_quadratic near_clamp_m",
        ignored="input_watts",
    ),
    # `shadow_mode` counts through the lamp's `casts_shadow`.
    ShadowOptions: Inputs(
        version_1="shadow_mode shadow_priority main_light shadow_update shadow_strength shadow_bias_texels "
        "shadow_filter penumbra_cap_texels shadow_near_m shadow_far_m sun_layout cascade_count shadow_distance_m "
        "split_blend split_1_m split_2_m split_3_m box_size_m box_ahead box_pinned",
        ignored="shadow_mode shadow_priority main_light shadow_update shadow_bias_texels shadow_filter "
        "penumbra_cap_texels sun_layout cascade_count shadow_distance_m split_blend split_1_m split_2_m split_3_m "
        "box_size_m box_ahead box_pinned",
    ),
    Profile: Inputs(version_1="c_deg gamma_deg candela maker name watts size_m tilts"),
    Panorama: Inputs(version_1="pixels"),
    World: Inputs(version_1="lighting rotation", ignored="background sun"),
    Decal: Inputs(version_1="name matrix options maps receiver_set"),
    DecalOptions: Inputs(
        version_1="tint albedo_mix opacity emission_nits emission_color normal_strength uv_scale uv_offset edge_fade "
        "angle_begin_deg angle_end_deg fade_begin_m fade_length_m sort_order",
    ),
    # These three invalidate only their own bake.
    Volume: Inputs(version_1="matrix samples", ignored="name options automatic grid anchor share"),
    Probe: Inputs(
        version_1="position near_m options",
        ignored="name shape matrix falloff parallax automatic reach_out_m reflection given anchor share",
    ),
    ProbeOptions: Inputs(version_1="resolution_px irradiance bounce", ignored="strength priority filter_quality"),
}

# Settings that invalidate every bake, the automatic ones of a picture too.
LIGHT_SETTINGS = Inputs(version_1="world_color bounces weather")
# Those that invalidate every stored bake.
QUALITY_SETTINGS = Inputs(version_1="bake_quality")
# Those that invalidate lightmaps and vertex light.
SURFACE_SETTINGS = Inputs(
    version_1="baked_light lightmap_size_px lightmap_texels_per_m lightmap_uvs vertex_light occlusion_radius_m "
    "occlusion_strength ambient_floor_lux",
    # Bakes of release 0.1.0 have neither, and stay current.
    added="lightmap_directions shadow_mask",
)
# Those that invalidate reflection probes, since version 2. Automatic probes have no contact occlusion.
PROBE_SETTINGS = Inputs(added="ambient_floor_lux contact_occlusion")
AUTOMATIC_SETTINGS = Inputs(added="ambient_floor_lux")
# Those that are captured as the scene's world and sun, and count there.
WORLD_SETTINGS = (
    "world_sun world_capture_px sky sky_year sky_month sky_day sky_hour sky_utc_offset_h sky_latitude_deg "
    "sky_longitude_deg sky_north_deg sky_turbidity sky_strength sky_tint sky_horizon_tint sky_ground_color"
)
# Those that invalidate nothing.
IGNORED_SETTINGS = (
    "quality samples indirect light_threshold "
    "background background_blur media_bounces filter_glossy background_color "
    "filter_width_px size_px pixel_aspect transparent_film "
    "ev100 view_transform white_balance_k white_balance_tint view legend_least legend_most "
    "target preview_target texture_budget_mb "
    "shadow_budget max_shadowed_lights max_2d_maps max_cube_maps max_lights max_shadow_memory_mb budget_cameras "
    "sun_shadow_scale spot_shadow_scale cube_shadow_scale "
    "wind_direction_deg wind_frequency_hz time_s cloud_cover cloud_size_m cloud_speed_mps "
    "fog_density_per_m fog_start_m fog_end_m height_fog_density_per_m height_fog_base_m height_fog_falloff_m "
    "fog_color fog_anisotropy light_shafts "
    "bloom bloom_size bloom_threshold_nits "
    "cel cel_bands cel_shadow_tint cel_ambient_tint"
)
