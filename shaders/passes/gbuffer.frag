// Writes a surface into the G-buffer; gbuffer.py has the layout.
// With LAYER it writes the nearest see-through surface behind those already shaded.
#include "lib/material.glsl"

#ifdef HAS_NORMAL
in vec3 v_normal;
#endif
#ifdef HAS_TANGENT
in vec4 v_tangent;
#endif

layout(location = 0) out float out_depth;
layout(location = 1) out vec4 out_base;
layout(location = 2) out vec4 out_normals;
layout(location = 3) out vec4 out_finish;
#ifdef SPECULAR_TARGET
layout(location = SPECULAR_TARGET) out vec4 out_specular;
#endif
#ifdef EMISSION_TARGET
layout(location = EMISSION_TARGET) out vec4 out_emission;
#endif
#ifdef WORLD_TARGET
layout(location = WORLD_TARGET) out vec2 out_world;
#endif
#ifdef BAKED_TARGET
layout(location = BAKED_TARGET) out vec4 out_baked;
#endif
#ifdef HAS_LIGHT
in vec4 v_light;
#endif
uniform sampler2D lightmap;
uniform float lightmap_strength;

uniform vec3 forward;
uniform bool orthographic;
uniform vec2 metallic_roughness_factor, world_factors;
uniform vec3 emissive_factor;
uniform vec4 specular_factor;
uniform float normal_scale, occlusion_strength, receiver_class;
uniform sampler2D metallic_roughness_map, normal_map, occlusion_map, emissive_map, specular_map, specular_color_map;
uniform vec4 metallic_roughness_mapping[2], normal_mapping[2], occlusion_mapping[2], emissive_mapping[2];
uniform vec4 specular_mapping[2], specular_color_mapping[2];
uniform sampler2D veil, opaque_depth;

#ifdef NORMAL_UV
vec3 bumped(vec3 normal, float side) {
    vec2 uv = mapped(NORMAL_UV, normal_mapping);
    vec3 bump = (texture(normal_map, uv, mip_bias).xyz * 2.0 - 1.0) * vec3(normal_scale, normal_scale, 1.0);
    vec3 front = normal * side;
#ifdef HAS_TANGENT
    vec3 tangent = v_tangent.xyz;
    float handedness = v_tangent.w;
#else
    // The directions in which the mesh's own u and v grow. glTF's v runs down the image, and green points up.
    vec2 du = dFdx(NORMAL_UV), dv = dFdy(NORMAL_UV);
    float winding = sign(du.x * dv.y - du.y * dv.x);
    vec3 tangent = (dFdx(v_offset) * dv.y - dFdy(v_offset) * du.y) * winding;
    vec3 up = (dFdx(v_offset) * dv.x - dFdy(v_offset) * du.x) * winding;
    float handedness = sign(dot(cross(front, safe_normalize(tangent)), up));
#endif
    tangent = safe_normalize(tangent - front * dot(front, tangent));
    return side * safe_normalize(mat3(tangent, cross(front, tangent) * handedness, front) * bump);
}
#endif

void main() {
    vec4 base = base_color_and_coverage();
    float depth_m = dot(v_offset, forward);
    vec3 to_eye = orthographic ? -forward : safe_normalize(-v_offset);
#ifdef NO_FACES
    vec3 face = to_eye;
#else
    vec3 face = safe_normalize(cross(safe_normalize(dFdx(v_offset)), safe_normalize(dFdy(v_offset))));
#endif
    float side = gl_FrontFacing ? 1.0 : -1.0;
    vec3 normal = face;
#ifdef HAS_NORMAL
    if (dot(v_normal, v_normal) > 1e-12) normal = normalize(v_normal) * side;
#endif
#ifdef NORMAL_UV
    normal = bumped(normal, side);
#endif

    vec2 metallic_roughness = metallic_roughness_factor;
    vec3 emission = emissive_factor;
    vec4 specular = specular_factor;
    float occlusion = 1.0;
#ifdef METALLIC_ROUGHNESS_UV
    metallic_roughness *=
        texture(metallic_roughness_map, mapped(METALLIC_ROUGHNESS_UV, metallic_roughness_mapping), mip_bias).bg;
#endif
#ifdef OCCLUSION_UV
    occlusion += occlusion_strength * (texture(occlusion_map, mapped(OCCLUSION_UV, occlusion_mapping), mip_bias).r - 1.0);
#endif
#ifdef EMISSIVE_UV
    emission *= texture(emissive_map, mapped(EMISSIVE_UV, emissive_mapping), mip_bias).rgb;
#endif
#ifdef SPECULAR_UV
    specular.a *= texture(specular_map, mapped(SPECULAR_UV, specular_mapping), mip_bias).a;
#endif
#ifdef SPECULAR_COLOR_UV
    specular.rgb *= texture(specular_color_map, mapped(SPECULAR_COLOR_UV, specular_color_mapping), mip_bias).rgb;
#endif
    vec4 baked = vec4(0.0);
#if defined(LIGHTMAP_UV) && defined(SHOW_LIGHTMAP_DENSITY)
    vec2 texel = floor(LIGHTMAP_UV * textureSize(lightmap, 0));
    baked = vec4(mix(vec3(0.1, 0.25, 0.6), vec3(0.9), mod(texel.x + texel.y, 2.0)), 1.0);
#elif defined(LIGHTMAP_UV)
    baked = vec4(textureLod(lightmap, LIGHTMAP_UV, 0.0).rgb * lightmap_strength, 1.0);
#elif defined(HAS_LIGHT)
    baked = v_light;
#endif
#ifdef SHOW_LIGHTING
    base.rgb = vec3(0.5);
    metallic_roughness.x = 0.0;
#endif
#ifdef UNLIT
    emission = base.rgb;
    base.rgb = vec3(0.0);
    metallic_roughness = vec2(0.0, 1.0);
    specular = vec4(0.0);
#endif

#if defined(LAYER)
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 in_front = texelFetch(veil, pixel, 0);
    if (base.a < FAINT || base.a > 1.0 - FAINT || max3(in_front.rgb) < FAINT) discard;
    // Depths that agree to a few bits are one surface.
    if (depth_m <= in_front.a + 1e-6 * abs(in_front.a) || depth_m > texelFetch(opaque_depth, pixel, 0).r) discard;
#elif defined(HOLES)
    if (base.a <= 1.0 - FAINT) discard;
    base.a = 1.0;
#endif

    out_depth = depth_m;
    out_base = vec4(base.rgb, metallic_roughness.x);
    out_normals = vec4(to_octahedral(normal), to_octahedral(face));
    out_finish = vec4(metallic_roughness.y, occlusion, base.a, receiver_class);
#ifdef SPECULAR_TARGET
    // A colour above 1 raises the reflectance, as Blender's Specular IOR Level does above 0.5.
    float peak = max(max3(specular.rgb), 1.0);
    out_specular = vec4(specular.rgb / peak, specular.a * peak);
#endif
#ifdef EMISSION_TARGET
    out_emission = vec4(emission, 0.0);
#endif
#ifdef WORLD_TARGET
    out_world = world_factors;
#endif
#ifdef BAKED_TARGET
    out_baked = baked * float(gl_FrontFacing);
#endif
}
