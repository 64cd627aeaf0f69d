// Adds the opaque surfaces and the background as the glass in front of them bends and blurs them.
// What lies outside the picture, or is hidden in it, cannot be seen through glass.
#include "lib/gbuffer.glsl"

// `behind` has mip levels, and the sample's weight already. bending.frag writes the others.
uniform sampler2D behind, turns, spreads;
out vec4 out_color;

const int TAPS = 8;
const float SKY_M = 1e4;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 turn = pixel_of(turns, pixel), spread = pixel_of(spreads, pixel), color = texelFetch(behind, pixel, 0);
    vec4 through = pixel_of(transmittance, pixel);
    if (turn != vec4(0.0) || spread.x > 0.0) {
        float depth_m = min(pixel_of(g_depth, pixel).r, SKY_M + through.a);
        mat2x3 steps = pixel_steps(depth_m);
        vec2 size = vec2(textureSize(behind, 0)), pixel_m = vec2(length(steps[0]), length(steps[1]));
        vec2 offset_m = turn.xy * (depth_m + min(spread.w, 1.0) * (depth_m - through.a)) - turn.zw;
        vec2 centre = clamp(gl_FragCoord.xy + offset_m / pixel_m, vec2(0.5), size - 0.5);
        // What stands in front of the glass must not show in it.
        if (texelFetch(g_depth, ivec2(centre), 0).r < 0.9 * spread.y / (spread.x + 1e-30)) centre = gl_FragCoord.xy;
        float radius_px = sqrt(max(dot(spread.xyz, vec3(depth_m * depth_m, -2.0 * depth_m, 1.0)), 0.0)) / pixel_m.x;
        vec3 noise = sample_noise();
        vec2 direction = noise.xy;
        color = vec4(0.0);
        for (int k = 0; k < TAPS; k++) {
            // GGX's slopes, without the far end of their tail.
            float share = 0.9 * (k + noise.z) / TAPS, reach_px = radius_px * sqrt(share / (1.0 - share));
            color += textureLod(behind, (centre + direction * reach_px) / size, log2(max(reach_px + 0.4 * radius_px, 1.0))) / TAPS;
            direction = GOLDEN_TURN * direction;
        }
    }
    out_color = vec4(color.rgb * through.rgb, attenuated_alpha(pixel_weight(pixel), color.a / sample_weight));
}
