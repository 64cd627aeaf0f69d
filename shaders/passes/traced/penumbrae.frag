// Smooths the shadow of one small lamp, from one ray a pixel, as far as its penumbra is wide. Contact shadows stay sharp.
#include "lib/camera.glsl"
#include "lib/math.glsl"

// The share of the light that passes, and one over the distance of what blocks it, or 0.
uniform sampler2D shares, g_depth, g_normals;
uniform float lamp_size_rad;

// As lighting.frag reads it.
out vec4 out_share;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy), last = textureSize(shares, 0) - 1;
    vec4 taps[9];
    vec3 differs = vec3(0.0);
    vec2 nearness = vec2(0.0);
    out_share = vec4(texelFetch(shares, pixel, 0).rgb, NONE);
    for (int k = 0; k < 9; k++) {
        taps[k] = texelFetch(shares, clamp(pixel + ivec2(k % 3, k / 3) - 1, ivec2(0), last), 0);
        differs += abs(taps[k].rgb - out_share.rgb);
        nearness += vec2(taps[k].a, taps[k].a > 0.0);
    }
    float depth_m = texelFetch(g_depth, pixel, 0).r;
    if (differs == vec3(0.0) || nearness.y == 0.0 || depth_m >= FAR) return;
    float footprint_m = length(pixel_steps(depth_m)[0]), radius_px = 0.5 * lamp_size_rad * nearness.y / (nearness.x * footprint_m);
    vec3 face = from_octahedral(texelFetch(g_normals, pixel, 0).zw), position = position_at(gl_FragCoord.xy, depth_m);
    vec4 sum = vec4(0.0);
    for (int k = 0; k < 9; k++) {
        ivec2 way = ivec2(k % 3, k / 3) - 1, at = clamp(pixel + way, ivec2(0), last);
        float other_m = min(texelFetch(g_depth, at, 0).r, 2.0 * abs(depth_m) + 1.0);
        float height = dot(position_at(vec2(at) + 0.5, other_m) - position, face) / (0.3 * footprint_m);
        sum += vec4(taps[k].rgb, 1.0) * (k == 4 ? 1.0 : exp(-dot(vec2(way), vec2(way)) / square(radius_px + 1e-6) - height * height));
    }
    out_share.rgb = sum.rgb / sum.a;
}
