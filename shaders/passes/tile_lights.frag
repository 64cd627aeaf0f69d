// For each tile, a bit for each light of the batch that may reach it.
#include "lib/camera.glsl"
#include "lib/lights.glsl"

uniform sampler2D tile_depths;
out uvec2 out_mask;

// A tile across a depth edge is long and thin. Several spheres fit it far better than one.
const int SPHERES = 4;

void main() {
    vec2 depths_m = texelFetch(tile_depths, ivec2(gl_FragCoord.xy), 0).xy;
    out_mask = uvec2(0u);
    if (depths_m.x > depths_m.y) return;
    vec2 centre = gl_FragCoord.xy * TILE_PX;
    vec3 near = position_at(centre, depths_m.x), far = position_at(centre, depths_m.y);
    float width_m = distance(far, position_at(centre + 0.5 * TILE_PX, depths_m.y));
    float radius_m = width_m + distance(near, far) / (2 * SPHERES);
    for (int i = 0; i < light_count; i++) {
        bool reached = false;
        for (int k = 0; k < SPHERES; k++) reached = reached || may_reach(i, mix(near, far, (k + 0.5) / SPHERES), radius_m);
        uint bit = uint(reached) << (i & 31);
        out_mask |= i < 32 ? uvec2(bit, 0u) : uvec2(0u, bit);
    }
}
