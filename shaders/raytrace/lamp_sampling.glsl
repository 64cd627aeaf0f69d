// Shadow rays towards lamps.
#include "lib/lights.glsl"
#include "raytrace/offsets.glsl"
#include "raytrace/sensors.glsl"

// A bit for each of the batch's lights that takes part.
uniform uvec4 lamp_mask;
// For each light: its shadow's strength, and half the side of the cube around it in which nothing casts.
uniform sampler2D lamp_shadows;
// For each class of receiver and each light: whether it is lit, and whether it takes shadows.
uniform sampler2D receiver_links;

// As occlusion.frag reads it.
layout(location = 0) out vec4 out_ray[3];

bool takes_part(int i) { return (lamp_mask[i >> 5] >> (i & 31) & 1u) != 0u; }

// Each texel takes the strata in its own order, or a lamp would always get the same part of itself.
Reservoir lamp_reservoir() {
    int stratum = (pass_number + int(scrambled(uint(gl_FragCoord.x + noise_corner.x) + 8192u * uint(gl_FragCoord.y + noise_corner.y)) >> 8)) % pass_count;
    return Reservoir(0.0, (stratum + texel_point(3u).x) / pass_count);
}

// Rays for a highlight are aimed at where the lamp shows in it.
struct Gloss {
    // The second is a sample of the lobe.
    vec3 to_eye, reflected;
    // GGX's, or DIFFUSE.
    float alpha;
};
const Gloss NO_GLOSS = Gloss(vec3(0.0), vec3(0.0), DIFFUSE);

// In proportion to what is reflected of the light from a patch at `offset`, which has this squared radius.
float lobe_towards(Gloss gloss, vec3 normal, vec3 offset, float radius2, float cosine) {
    if (gloss.alpha == DIFFUSE) return cosine;
    float distance2 = dot(offset, offset) + 1e-30;
    vec3 sum = gloss.to_eye + offset * inversesqrt(distance2), off_peak = cross(normal, sum);
    float a2 = gloss.alpha * gloss.alpha + radius2 / (distance2 * dot(sum, sum) + 1e-30);
    return min(sqrt(distance2), cosine / gloss.alpha) * a2 / square(a2 + dot(off_peak, off_peak) / (dot(sum, sum) + 1e-12));
}

vec2 z_order_cell(int k) { return vec2(k & 1 | k >> 1 & 2, k >> 1 & 1 | k >> 2 & 2); }

// From the lit point to a point of a flat lamp. One of its 4x4 cells is picked by how much light it sends, and then one of
// four points within that.
vec3 towards_panel(int i, vec3 position, vec3 normal, Gloss gloss, vec2 point, float chance) {
    mat3 axes = mat3(lights[i].x, lights[i].y, lights[i].z);
    vec3 at = (position - lights[i].position) * axes, up = normal * axes;
    gloss.to_eye = gloss.to_eye * axes;
    vec2 half_size = vec2(lights[i].half_width, lights[i].half_height);
    float tangent = lights[i].tan_spread, reach = tangent > 0.0 ? abs(at.z) * tangent : FAR;
    vec2 low = clamp(at.xy - reach, -half_size, half_size), cell = (clamp(at.xy + reach, -half_size, half_size) - low) / 4.0;
    float rise = 0.5 * dot(abs(up.xy), cell), radius2 = dot(cell, cell) / 12.0;
    // The cells are weighed from both ends towards the one that is picked (Ciklabakkal et al. 2022). Unlike a reservoir,
    // this keeps stratified numbers stratified, and the Z order then spreads them over the lamp.
    ivec2 ends = ivec2(-1, 16);
    vec2 sums = vec2(0.0), lasts = vec2(0.0);
    bool from_front = true;
    for (int weighed = 0; weighed < 16; weighed++) {
        int k = from_front ? ++ends.x : --ends.y;
        vec2 middle = low + cell * (z_order_cell(k) + 0.5);
        vec3 offset = vec3(middle, 0.0) - at;
        float weight = lobe_towards(gloss, up, offset, radius2, horizon_cosine(dot(up, offset), rise)) / (square(dot(offset, offset) + radius2) + 1e-30);
        weight *= max(1.0 - length(offset.xy) / reach, 0.02) * (lights[i].ellipse * length(middle / half_size) > 1.0 ? 0.33 : 1.0);
        lasts = mix(lasts, vec2(weight), bvec2(from_front, !from_front));
        sums += mix(vec2(0.0), vec2(weight), bvec2(from_front, !from_front));
        from_front = sums.x <= point.x * (sums.x + sums.y);
    }
    float past = point.x * (sums.x + sums.y) - sums.x;
    point.x = saturate(from_front ? past / (lasts.y + 1e-36) : 1.0 + past / lasts.x);
    vec2 corner = low + cell * (sums.x + sums.y > 0.0 ? z_order_cell(from_front ? ends.y : ends.x) : vec2(1.5));
    Reservoir reservoir = Reservoir(0.0, chance);
    vec3 picked = vec3(corner + cell * step(0.0, up.xy), 0.0) - at;
    for (int k = 0; k < 4; k++) {
        vec3 on_lamp = vec3(corner + cell * 0.5 * (point + vec2(k & 1, k >> 1)), 0.0), offset = on_lamp - at;
        float weight = lobe_towards(gloss, up, offset, 0.0, max(dot(up, offset), 0.0)) / (square(dot(offset, offset)) + 1e-30);
        weight *= max(1.0 - length(offset.xy) / reach, 1e-3) * (lights[i].ellipse * length(on_lamp.xy / half_size) > 1.0 ? 1e-3 : 1.0);
        if (update(reservoir, weight)) picked = offset;
    }
    // Cells are too coarse for a narrow lobe, but its own sample then often meets the lamp.
    vec3 reflected = gloss.reflected * axes;
    if (gloss.alpha != DIFFUSE && reflected.z * at.z < 0.0 && dot(reflected, up) > 0.0) {
        reflected *= -at.z / reflected.z;
        vec2 on_lamp = abs(at.xy + reflected.xy) / half_size;
        if ((lights[i].ellipse > 0.0 ? length(on_lamp) : max(on_lamp.x, on_lamp.y)) < 1.0 && length(reflected.xy) < reach) picked = reflected;
    }
    return axes * picked;
}

// The ray to a point of a lamp that lies above the horizon of `normal`, as occlusion.frag reads it.
mat3x4 ray_to_lamp(int i, vec3 position, vec3 normal, Gloss gloss, int receiver_class, float chance, vec3 weight) {
    vec2 point = stratified_point(pass_number, pass_count, 2u), shadow = entry(lamp_shadows, i).xy;
    vec3 offset = towards_lamp(i, position);
    offset += frame_about(safe_normalize(offset)) * vec3(on_disk(point) * lights[i].radius, 0.0);
    // The part of a ball that is below the horizon was never counted.
    offset -= normal * (2.0 * min(dot(offset, normal), 0.0));
#ifdef AREAS
    if (lights[i].kind == AREA) offset = towards_panel(i, position, normal, gloss, vec2((pass_number + texel_point(2u).x) / pass_count, texel_point(2u).y), chance);
#endif
    vec3 local = abs(offset * mat3(normalize(lights[i].x), normalize(lights[i].y), lights[i].z));
    // A lamp that lies flush with a ceiling is in front of it.
    float flush_m = 4.0 * ray_offset_m(abs(lights[i].position) + abs(offset), lights[i].kind == AREA ? lights[i].z : safe_normalize(offset));
    float gap = max(shadow.y / (max3(local) + 1e-30), flush_m / (lights[i].kind == AREA ? local.z + 1e-30 : length(offset)));
    float strength = shadow.x * entry(receiver_links, receiver_class * BATCH_LIGHTS + i).y;
    return mat3x4(position, strength == 0.0 ? 0.0 : lights[i].kind == SUN ? FAR : 1.0 - gap, offset, i, weight, strength);
}

void aim_at_lamp(int i, vec3 position, vec3 normal, int receiver_class, float chance, vec3 weight) {
    mat3x4 ray = ray_to_lamp(i, position, normal, NO_GLOSS, receiver_class, chance, weight);
    for (int k = 0; k < 3; k++) out_ray[k] = ray[k];
}

#ifdef LIGHT_FROM
vec3 LIGHT_FROM(int i);

// Picks a lamp by its share of the light, or NONE. `light` is an estimate of all of it from that one; `total` is exact.
int pick_lamp(vec3 position, int receiver_class, inout Reservoir reservoir, out vec3 light, out vec3 total) {
    int chosen = NONE;
    light = total = vec3(0.0);
    for (int i = 0; i < light_count; i++) {
        if (takes_part(i) && may_reach(i, position, 0.0)) {
            vec3 own = LIGHT_FROM(i) * entry(receiver_links, receiver_class * BATCH_LIGHTS + i).x;
            float weight = dot(own, LUMINANCE);
            total += own;
            if (update(reservoir, weight)) {
                chosen = i;
                light = own / weight;
            }
        }
    }
    light *= reservoir.total;
    return chosen;
}
#endif
