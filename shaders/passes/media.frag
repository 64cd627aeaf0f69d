// Adds the media that a ray enters at a layer, and takes away those that it leaves. lib/fog.glsl reads the sums.
// With AROUND_CAMERA it counts all faces the other way round, which leaves the media that the ray starts in.
#include "lib/camera.glsl"
#include "lib/material.glsl"
#include "lib/peeling.glsl"

// What glass absorbs in each metre, and a volumetric material's density.
uniform vec4 extinction;
uniform float phase_anisotropy;
uniform sampler2D transmittance, g_depth;
layout(location = 0) out vec4 out_extinction;
layout(location = 1) out vec4 out_albedo;
// Alpha is the anisotropy, weighted as the rest is.
layout(location = 2) out vec4 out_glow;

void main() {
    float change = gl_FrontFacing ? opacity : -opacity;
#ifdef AROUND_CAMERA
    change = -change;
#else
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float depth_m = layer_depth_m(v_offset, forward), layer_m = texelFetch(g_depth, pixel, 0).r;
    if (layer_m >= FAR || is_behind(depth_m, layer_m) || !is_behind(depth_m, texelFetch(transmittance, pixel, 0).a)) discard;
#endif
    out_extinction = extinction * change;
#ifdef UNLIT
    out_albedo = vec4(0.0);
    out_glow = vec4(base_color_factor.rgb, 0.0) * out_extinction.a;
#else
    out_albedo = base_color_factor * out_extinction.a;
    out_glow = vec4(emissive_factor, phase_anisotropy) * out_extinction.a;
#endif
}
