// For each tile, a bit for each light of the batch that may reach it.
#include "lib/light_sets.glsl"
#include "lib/lights.glsl"
#include "lib/tile_bounds.glsl"

uniform sampler2D tile_depths;
// The lights that take part in this sample.
uniform uvec4 shining;
out uvec4 out_mask;

void main() {
    vec2 depths_m = texelFetch(tile_depths, ivec2(gl_FragCoord.xy), 0).xy;
    out_mask = uvec4(0u);
    if (depths_m.x > depths_m.y) return;
    TileBounds tile = tile_bounds(gl_FragCoord.xy, TILE_PX, depths_m);
    // A ball around the capsule turns most lights away for less.
    vec3 middle = 0.5 * (tile.near + tile.far);
    float radius_m = distance(middle, tile.far) + tile.radius_m;
    for (int i = 0; i < light_count; i++) {
        if (may_reach(i, middle, radius_m) && may_reach(i, tile.near, tile.far, tile.radius_m)) out_mask |= light_bit(i);
    }
    out_mask &= shining;
}
