// A glTF material at one fragment of mesh.vert. A slot has a texture if SLOT_UV names its coordinates.
#include "lib/math.glsl"

in vec3 v_offset;
#ifdef HAS_COLOR
in vec4 v_color;
#endif
#ifdef UV_SETS
in vec2 v_uv[UV_SETS];
#endif

uniform vec4 base_color_factor;
uniform float alpha_cutoff;
uniform float opacity;
// gpu/materials.py says what this holds.
uniform vec2 face_passage;
#ifdef MEDIUM
flat in float v_thickness_m;
#endif
// Below zero when many samples a pixel do the filtering.
uniform float mip_bias;

// Coverage this near to 0 or 1 is rounded, which keeps most of a leaf card out of the see-through passes.
const float FAINT = 0.004;

vec2 mapped(vec2 uv, vec4 mapping[2]) {
    uv = vec2(dot(mapping[0].xyz, vec3(uv, 1.0)), dot(mapping[1].xyz, vec3(uv, 1.0)));
    return mix(uv, 1.0 - abs(mod(uv, 2.0) - 1.0), vec2(mapping[0].w, mapping[1].w));
}

#ifdef BASE_COLOR_UV
uniform sampler2D base_color_map;
uniform vec4 base_color_mapping[2];
#endif

// Alpha is how much of the fragment the surface covers, whatever the alpha mode.
vec4 base_color_and_coverage() {
    vec4 color = base_color_factor;
#ifdef BASE_COLOR_UV
    color *= texture(base_color_map, mapped(BASE_COLOR_UV, base_color_mapping), mip_bias);
#endif
#ifdef HAS_COLOR
    color *= v_color;
#endif
#if defined(ALPHA_OPAQUE) || defined(VOLUMETRIC)
    color.a = 1.0;
#elif defined(ALPHA_MASK)
    color.a = step(alpha_cutoff, color.a);
#endif
    return vec4(color.rgb, saturate(color.a) * opacity);
}

// The share of the light that a covered fragment stops, wherever glass and media are drawn as plain transparency.
float stopping() {
#if defined(MEDIUM)
    return 1.0 - face_passage.x * exp(-0.5 * face_passage.y * v_thickness_m);
#elif defined(CLEAR)
    return 1.0 - face_passage.x;
#else
    return 1.0;
#endif
}
