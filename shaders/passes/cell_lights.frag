// For each cell of a tile, those of the tile's lights that may reach it. A tile that shows both near and far things
// has all the lights in between, and most of its cells have few of them.
#include "lib/light_sets.glsl"
#include "lib/lights.glsl"
#include "lib/tile_bounds.glsl"

uniform sampler2D tile_depths;
uniform usampler2D tile_lights;
out uvec4 out_mask;

// In radii of the tile. A shallower one's cells would drop too few lights to be worth testing.
const float MIN_DEPTH = 4.0;

void main() {
    ivec2 tile = ivec2(gl_FragCoord.xy) / (TILE_PX / CELL_PX);
    uvec4 left = out_mask = texelFetch(tile_lights, tile, 0);
    if (left == uvec4(0u)) return;
    TileBounds whole = tile_bounds(vec2(tile) + 0.5, TILE_PX, texelFetch(tile_depths, tile, 0).xy);
    if (distance(whole.near, whole.far) < MIN_DEPTH * whole.radius_m) return;
    vec2 depths_m = depth_range(floor(gl_FragCoord.xy) * CELL_PX, CELL_PX);
    out_mask = uvec4(0u);
    if (depths_m.x > depths_m.y) return;
    TileBounds cell = tile_bounds(gl_FragCoord.xy, CELL_PX, depths_m);
    while (left != uvec4(0u)) {
        int i;
        if (take_light(left, i) && may_reach(i, cell.near, cell.far, cell.radius_m)) out_mask |= light_bit(i);
    }
}
