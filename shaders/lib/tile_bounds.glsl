// Where the surfaces in a square of the picture lie.
#include "lib/camera.glsl"

uniform sampler2D g_depth;

// The least and the greatest depth. With no surface, the least is the greater.
vec2 depth_range(vec2 corner_px, int side_px) {
    vec2 size = vec2(textureSize(g_depth, 0));
    vec4 least = vec4(FAR), greatest = vec4(-FAR);
    for (int i = 0; i < side_px * side_px / 4; i++) {
        vec2 pixel = corner_px + 2.0 * vec2(i % (side_px / 2), i / (side_px / 2)) + 1.0;
        vec4 depths = textureGather(g_depth, pixel / size);
        least = min(least, depths);
        greatest = max(greatest, mix(vec4(-FAR), depths, lessThan(depths, vec4(FAR))));
    }
    return vec2(min(min(least.x, least.y), min(least.z, least.w)), max(max(greatest.x, greatest.y), max(greatest.z, greatest.w)));
}

// A capsule around them.
struct TileBounds {
    vec3 near, far;
    float radius_m;
};

// `centre` is in squares.
TileBounds tile_bounds(vec2 centre, int side_px, vec2 depths_m) {
    vec3 far = position_at(centre * side_px, depths_m.y);
    return TileBounds(position_at(centre * side_px, depths_m.x), far, distance(far, position_at((centre + 0.5) * side_px, depths_m.y)));
}
