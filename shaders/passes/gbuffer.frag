// Writes a surface into the G-buffer; gbuffer.py has the layout.
// With LAYER it writes the nearest see-through surface behind those already shaded.
#include "lib/extras.glsl"
#include "lib/material.glsl"
#include "lib/peeling.glsl"

#ifdef HAS_NORMAL
in vec3 v_normal;
#endif
#ifdef HAS_TANGENT
in vec4 v_tangent;
#endif

layout(location = 0) out vec4 out_depth;
layout(location = 1) out vec4 out_base;
layout(location = 2) out vec4 out_normals;
layout(location = 3) out vec4 out_finish;
#ifdef SPECULAR_TARGET
layout(location = SPECULAR_TARGET) out vec4 out_specular;
#endif
#ifdef EMISSION_TARGET
layout(location = EMISSION_TARGET) out vec4 out_emission;
#endif
#ifdef EXTRAS_TARGET
layout(location = EXTRAS_TARGET) out uvec4 out_extras;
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
// Transmission and index; weight, roughness and normal scale; colour and roughness; colour and strength.
uniform vec2 glass_factors;
uniform vec3 coat_factors;
uniform vec4 sheen_factors, foliage_factors;
uniform sampler2D transmission_map, coat_map, coat_roughness_map, coat_normal_map, sheen_map;
uniform vec4 transmission_mapping[2], coat_mapping[2], coat_roughness_mapping[2], coat_normal_mapping[2], sheen_mapping[2];

#if defined(NORMAL_UV) || defined(COAT_NORMAL_UV)
vec3 bumped(vec3 normal, float side, sampler2D map, vec2 uv, vec4 mapping[2], float scale) {
    vec3 bump = (texture(map, mapped(uv, mapping), mip_bias).xyz * 2.0 - 1.0) * vec3(scale, scale, 1.0);
    vec3 front = normal * side;
#ifdef HAS_TANGENT
    vec3 tangent = v_tangent.xyz;
    float handedness = v_tangent.w;
#else
    // The directions in which the mesh's own u and v grow. glTF's v runs down the image, and green points up.
    vec2 du = dFdx(uv), dv = dFdy(uv);
    float winding = sign(du.x * dv.y - du.y * dv.x);
    vec3 tangent = (dFdx(v_offset) * dv.y - dFdy(v_offset) * du.y) * winding;
    vec3 up = (dFdx(v_offset) * dv.x - dFdy(v_offset) * du.x) * winding;
    float handedness = sign(dot(cross(front, safe_normalize(tangent)), up));
#endif
    tangent = safe_normalize(tangent - front * dot(front, tangent));
    return side * safe_normalize(mat3(tangent, cross(front, tangent) * handedness, front) * bump);
}
#endif

// `normal` is without the base's normal map. A leaf gives up some of its base colour.
Extras read_extras(vec3 normal, float side, inout vec3 base) {
    Extras extras = Extras(world_factors, normal, 0.0, 0.0, vec3(0.0), 0.0, vec3(0.0));
#ifdef HAS_COAT
    extras.coat = coat_factors.x;
    extras.coat_roughness = coat_factors.y;
#ifdef COAT_UV
    extras.coat *= texture(coat_map, mapped(COAT_UV, coat_mapping), mip_bias).r;
#endif
#ifdef COAT_ROUGHNESS_UV
    extras.coat_roughness *= texture(coat_roughness_map, mapped(COAT_ROUGHNESS_UV, coat_roughness_mapping), mip_bias).g;
#endif
#ifdef COAT_NORMAL_UV
    extras.coat_normal = bumped(normal, side, coat_normal_map, COAT_NORMAL_UV, coat_normal_mapping, coat_factors.z);
#endif
#endif
#ifdef HAS_SHEEN
    extras.sheen = sheen_factors.rgb;
    extras.sheen_roughness = sheen_factors.a;
#ifdef SHEEN_UV
    extras.sheen *= texture(sheen_map, mapped(SHEEN_UV, sheen_mapping), mip_bias).rgb;
#endif
#endif
#ifdef HAS_FOLIAGE
    extras.foliage = min(base * foliage_factors.rgb, 1.0) * foliage_factors.a;
    base *= 1.0 - foliage_factors.a;
#endif
    return extras;
}

// The last three numbers of a layer's g_depth.
vec3 read_passage(float side) {
    vec3 passage = vec3(0.0);
#ifdef GLASS
    passage.x = glass_factors.x;
#ifdef TRANSMISSION_UV
    passage.x *= texture(transmission_map, mapped(TRANSMISSION_UV, transmission_mapping), mip_bias).r;
#endif
#ifdef FILLED
    passage.y = glass_factors.y * side;
#endif
#endif
#ifdef ADDITIVE
    passage.z = 1.0;
#endif
    return passage;
}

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
    // Seen edge-on, rounding decides which way the derivatives point.
    if (dot(face, to_eye) < 0.02 && dot(face, normal) < 0.0) face = -face;
#endif
    vec3 smooth_normal = normal;
#ifdef NORMAL_UV
    normal = bumped(normal, side, normal_map, NORMAL_UV, normal_mapping, normal_scale);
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

    Extras extras = read_extras(smooth_normal, side, base.rgb);
    vec3 passage = read_passage(side);
#if defined(CLEAR) && defined(CLEAR_LAYERS)
    bool opaque = false;
#else
    base.a *= stopping();
    bool opaque = base.a > 1.0 - FAINT;
#endif

#if defined(LAYER)
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 in_front = texelFetch(veil, pixel, 0);
    if (base.a < FAINT || opaque || max3(in_front.rgb) < FAINT) discard;
    if (!is_behind(depth_m, in_front.a) || depth_m > texelFetch(opaque_depth, pixel, 0).r) discard;
#elif defined(HOLES)
    if (!opaque) discard;
    base.a = 1.0;
#endif
#if defined(VOLUMETRIC) && defined(CLEAR_LAYERS)
    // Its faces only mark where the medium starts and ends.
    base.a = 0.0;
#endif

    out_depth = vec4(depth_m, passage);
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
#ifdef EXTRAS_TARGET
    out_extras = pack_extras(extras);
#endif
#ifdef BAKED_TARGET
    out_baked = baked * float(gl_FrontFacing);
#endif
}
