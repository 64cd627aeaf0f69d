// For each tile of the G-buffer: its least and greatest depth, and the depth at its centre.
#include "lib/tile_bounds.glsl"

out vec4 out_depths;

void main() {
    vec2 corner = floor(gl_FragCoord.xy) * TILE_PX, size = vec2(textureSize(g_depth, 0));
    out_depths = vec4(depth_range(corner, TILE_PX), textureLod(g_depth, (corner + TILE_PX / 2 + 0.5) / size, 0.0).r, 0.0);
}
