// For each tile, a bit for each light of the batch that may reach it.
#include "lib/camera.glsl"
#include "lib/lights.glsl"

uniform sampler2D tile_depths;
// The lights that take part in this sample.
uniform uvec4 shining;
out uvec4 out_mask;

void main() {
    vec2 depths_m = texelFetch(tile_depths, ivec2(gl_FragCoord.xy), 0).xy;
    out_mask = uvec4(0u);
    if (depths_m.x > depths_m.y) return;
    vec2 centre = gl_FragCoord.xy * TILE_PX;
    vec3 near = position_at(centre, depths_m.x), far = position_at(centre, depths_m.y);
    float width_m = distance(far, position_at(centre + 0.5 * TILE_PX, depths_m.y));
    for (int i = 0; i < light_count; i++) {
        uint bit = shining[i >> 5] & 1u << (i & 31);
        if (bit != 0u && may_reach(i, near, far, width_m)) out_mask |= uvec4(equal(ivec4(i >> 5), ivec4(0, 1, 2, 3))) * bit;
    }
}
