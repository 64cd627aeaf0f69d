// All the light around a point, blurred for each roughness, as one layer of an array texture. gpu/blurs.py makes them.
//
// A layer is a row of octahedral maps whose outer texels lie on the rim, so that filtering has no seam. The first is
// sharp and is as tall as the layer. Smaller ones follow: BLUR_LEVELS - 1 for even steps of roughness, and last
// the mean under a cosine.
#include "lib/math.glsl"

// In heights of the layer: the corner and the side of a map.
vec3 blur_tile(int level) {
    return level == 0 ? vec3(0.0, 0.0, 1.0) : level < 3 ? vec3(1.0, 0.5 * (level - 1), 0.5)
        : vec3(1.5 + 0.25 * ((level - 3) >> 2), 0.25 * ((level - 3) & 3), 0.25);
}

vec4 blur_level(sampler2DArray layers, float layer, int level, vec2 octahedral) {
    vec2 size = vec2(textureSize(layers, 0).xy);
    vec3 tile = blur_tile(level) * size.y;
    return textureLod(layers, vec3((tile.xy + 0.5 + octahedral * (tile.z - 1.0)) / size, layer), 0.0);
}

vec4 blurred(sampler2DArray layers, float layer, vec3 direction, float roughness) {
    vec2 at = to_octahedral(direction.xzy);
    float level = min(roughness * (BLUR_LEVELS - 1), BLUR_LEVELS - 1.001);
    return mix(blur_level(layers, layer, int(level), at), blur_level(layers, layer, int(level) + 1, at), fract(level));
}

vec4 under_cosine(sampler2DArray layers, float layer, vec3 normal) {
    return blur_level(layers, layer, BLUR_LEVELS, to_octahedral(normal.xzy));
}
