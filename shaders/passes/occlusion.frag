// How much of the sky above each pixel is hidden by what the picture shows close by (McGuire et al. 2011).
// It adds the detail that is too fine for a grid. What is out of sight or behind something else hides nothing.
#include "lib/gbuffer.glsl"

uniform float radius_m;
uniform int taps;
out vec4 out_open;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float depth_m = pixel_of(g_depth, pixel).r, hidden = 0.0;
    out_open = vec4(1.0);
    if (depth_m >= FAR) return;
    // Baked light has its own occlusion. No real openness is 0, so that marks these pixels.
    if (baked_at(pixel).kind != NOT_BAKED) {
        out_open = vec4(0.0);
        return;
    }
    vec3 position = position_at(gl_FragCoord.xy, depth_m), noise = sample_noise();
    vec4 normals = pixel_of(g_normals, pixel);
    vec3 normal = from_octahedral(normals.xy), face = from_octahedral(normals.zw);
    float radius_px = min(radius_m / length(ray_origins[0] + ray_directions[0] * depth_m), 400.0);
    vec2 direction = noise.xy;
    for (int k = 0; k < taps; k++) {
        vec2 spot = floor(gl_FragCoord.xy + direction * (1.0 + radius_px * (k + noise.z) / taps));
        spot = clamp(spot, vec2(0.0), textureSize(g_depth, 0) - 1.0);
        vec3 offset = position_at(spot + 0.5, min(texelFetch(g_depth, ivec2(spot), 0).r, 1e12)) - position;
        float distance2 = dot(offset, offset) + 1e-20;
        // Both normals must agree, or the facets of a smooth mesh would show.
        float sine = min(dot(offset, normal), dot(offset, face)) * inversesqrt(distance2);
        hidden += saturate(sine - 0.15) * saturate(2.0 - 2.0 * distance2 / square(radius_m));
        direction = GOLDEN_TURN * direction;
    }
    out_open = vec4(1.0 - hidden / taps);
}
