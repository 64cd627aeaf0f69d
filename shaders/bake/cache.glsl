// Finds the patch of the surface cache that a ray has hit. patches.py says what patches are.
#include "bake/trace.glsl"

// For each level, finest first: its low corner and cells a metre, then its size in cells.
uniform sampler2D cache_levels;
uniform int cache_level_count;
// For each slot of a hash table: the start and end of its run. Then for each patch in those runs: its key, its number,
// and as a second entry the bits of its hub.
uniform usampler2D cache_index;
uniform uint cache_slot_mask;

// -1 if there is none.
int patch_at(vec3 position, vec3 normal) {
    uvec2 key = uvec2(0u, 0xffffu);
    for (int level = cache_level_count - 1; level >= 0; level--) {
        vec4 corner = entry(cache_levels, 2 * level);
        vec3 cell = (position - corner.xyz) * corner.w;
        bool inside = all(greaterThanEqual(cell, vec3(0.0))) && all(lessThan(cell, entry(cache_levels, 2 * level + 1).xyz));
        uvec3 whole = uvec3(ivec3(cell));
        key = inside ? uvec2(whole.x | whole.y << 10 | whole.z << 20, 6 * level) : key;
    }
    vec3 size = abs(normal) * AXIS_BIAS;
    int axis = size.x >= max(size.y, size.z) ? 0 : size.y >= size.z ? 1 : 2;
    key.y += uint(2 * axis) + uint((axis == 0 ? normal.x : axis == 1 ? normal.y : normal.z) < 0.0);

    ivec2 run = ivec2(entry(cache_index, int(scrambled(key.x + 0x9e3779b9u * key.y) & cache_slot_mask)).xy);
    int found = -1;
    while (run.x < run.y && found < 0) {
        while (run.x < run.y && entry(cache_index, run.x).xy != key) run.x += 2;
        // A cell may hold both sides of a wall. The patch that counts is the one in the same air.
        if (run.x < run.y && is_clear(position, uintBitsToFloat(entry(cache_index, run.x + 1).xyz)))
            found = int(entry(cache_index, run.x).z);
        run.x += 2;
    }
    return found;
}
