// The surfel that serves each hit. surfels.py says what surfels are.
#include "layouts/ray_constants"
#include "layouts/surfel"
#include "raytrace/random.glsl"

// Of each ray's sensor, only the alphas are read.
uniform sampler2D hit_place, hit_normal, hit_tint, sensor_place, sensor_normal;
uniform usampler2D surfels, surfel_slots;
uniform int surfel_slot_shift;
uniform float coarseness;
// A hit with no surfel of its own kind makes do with what a diffuse ray would find, or with a coarser one.
uniform bool makes_do;

// Its number or NONE; the key of the hit's own cell; and the bits of that cell's size.
out ivec4 out_surfel;

// A cell's side over its ray's length, before that is rounded down to a power of two.
const float CELL_SHARE = 0.25;
const int TRIES = 5;
// Settles which way a face at 45 degrees counts as facing, and keeps cells' borders off the round numbers of walls.
const vec3 AXIS_BIAS = vec3(1.0, 1.013, 1.029), CELL_OFFSET = vec3(0.37, 0.41, 0.43);

uvec2 cell_key(vec3 position, int facing, int level) {
    uvec3 cell = uvec3(ivec3(floor(clamp(position * exp2(float(-level)), -2e9, 2e9) + CELL_OFFSET)));
    uint kind = uint(32768 * level + facing);
    return uvec2(scrambled(cell.x + scrambled(cell.y + scrambled(cell.z + scrambled(kind)))),
                 cell.x * 0x9e3779b1u + cell.y * 0x85ebca77u + cell.z * 0xc2b2ae3du + kind * 0x27d4eb2fu);
}

// `offset` is from the surfel, in cells. All four at once.
bool within(uvec4 fences, vec3 offset) {
    vec4 x = vec4(fences & 1023u) / 511.0 - 1.0, y = vec4(fences >> 10 & 1023u) / 511.0 - 1.0, z = 1.0 - abs(x) - abs(y);
    x += (step(0.0, x) * 2.0 - 1.0) * min(z, 0.0);
    y += (step(0.0, y) * 2.0 - 1.0) * min(z, 0.0);
    vec4 gaps = (x * offset.x + y * offset.y + z * offset.z) * inversesqrt(x * x + y * y + z * z);
    // The margin covers the rounding of the normals.
    return all(greaterThan(gaps + vec4(fences >> 20) * (FENCE_REACH_CELLS / 4095.0), vec4(0.004 * length(offset))));
}

int surfel_in(vec3 position, vec3 normal, int facing, int level) {
    uvec2 key = cell_key(position, facing, level);
    ivec2 run = ivec2(entry(surfel_slots, int(key.x >> surfel_slot_shift)).xy);
    int found = NONE;
    while (run.x < run.y && found == NONE) {
        while (run.x < run.y && read_surfel(surfels, run.x).key != key) run.x++;
        if (run.x < run.y) {
            Surfel surfel = read_surfel(surfels, run.x++);
            vec3 offset = (position - surfel.position) * exp2(float(-level));
            vec3 own = from_octahedral(vec2(surfel.normal & 32767, surfel.normal >> 15) / 32766.0);
            // Two points of one sphere or plane are equally far from each other's planes. The two faces of a slab are not.
            float leeway = 0.01 + min(0.8 * distance(own, normal), 0.4) * length(offset) + 4e-6 * dot(abs(position), abs(normal)) * exp2(float(-level));
            bool level_with = abs(dot(offset, own + normal)) < leeway || normal == vec3(0.0);
            if (level_with && within(surfel.fences, offset) && within(surfel.more_fences, offset)) found = surfel.number;
        }
    }
    return found;
}

// Rays that are short beside their cell are in a crevice, and must not read the light of what lies open around it.
int shortness(float distance_m, int level) { return int(clamp(0.6 * (level - log2(distance_m)) + 1.0, 0.0, 3.0)); }

void main() {
    ivec2 texel = ivec2(gl_FragCoord.xy);
    vec4 place = texelFetch(hit_place, texel, 0);
    out_surfel = ivec4(NONE, 0, 0, 0);
    if (!(place.w < FAR && place.w > 0.0)) return;
    vec3 normal = texelFetch(hit_normal, texel, 0).xyz, size = abs(normal) * AXIS_BIAS;
    int axis = size.x >= max(size.y, size.z) ? 0 : size.y >= size.z ? 1 : 2;
    int facing = normal == vec3(0.0) ? 6 : 2 * axis + int((axis == 0 ? normal.x : axis == 1 ? normal.y : normal.z) < 0.0);
    // The inside of a solid shares nothing with any outside.
    facing += texelFetch(hit_normal, texel, 0).a < 0.0 ? 16384 : 0;
    // A glossy surface has a surfel for each way that rays come from: of 256 ways, or of 16 for diffuse rays.
    int heading = int(texelFetch(hit_tint, texel, 0).a) - 1, matt_facing = facing + (heading == NONE ? 0 : 8 * (257 + (heading & 0xcc)));
    float alpha = texelFetch(sensor_normal, texel, 0).a, size_m = max(CELL_SHARE * place.w, coarseness * abs(texelFetch(sensor_place, texel, 0).w));
    // A narrow lobe shows more of what it hits.
    float fineness = alpha == DIFFUSE ? 1.0 : clamp(8.0 * alpha, 0.25, 1.0) * (heading == NONE ? 1.0 : 0.5);
    int level = int(floor(log2(max(fineness * size_m, 1e-9)))), matt_level = int(floor(log2(max(size_m, 1e-9))));
    int own_facing = alpha == DIFFUSE ? matt_facing : facing + 8 * (heading + 1);
    out_surfel = ivec4(NONE, ivec2(cell_key(place.xyz, own_facing + 4096 * shortness(place.w, level), level)), floatBitsToInt(exp2(float(level))));
    // Its own size, then the next larger and the next smaller.
    for (int k = 0; k < (makes_do ? TRIES : 3) && out_surfel.x == NONE; k++) {
        int own = k < 3 ? level + (k == 2 ? -1 : k) : matt_level + (alpha == DIFFUSE ? (k == 3 ? 2 : -2) : k - 3);
        out_surfel.x = surfel_in(place.xyz, normal, (k < 3 ? own_facing : matt_facing) + 4096 * shortness(place.w, own), own);
    }
}
