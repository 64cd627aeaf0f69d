// What reflection probes show at a point. gpu/reflections.py fills the tables.
#include "lib/blurs.glsl"
#include "lib/records.glsl"

// For each probe, in the order in which they claim a point: three rows that take it into the unit influence, and three
// into the unit parallax shape; its position and layer; its falloff, strength, and whether each shape is a box (or, for
// parallax, -1 if there is none); and its anchor's share, whether it has ambient light, its rank, and how far in front of
// a surface to look. A last row closes the last rank.
uniform int reflection_probes;
uniform sampler2DArray reflection_blurs;
uniform int reflection_probe_count;
const int PROBE_ENTRIES = 9;

struct Reflected {
    // All are multiplied by their shares. Alpha is how much of the world shows.
    vec4 glossy;
    // Under a cosine about the normal: to compare with the light on the surface, and to replace it.
    vec4 matt;
    vec3 ambient, tag;
    float share, ambient_share;
};

mat3x4 probe_rows(int first) {
    return mat3x4(record(reflection_probes + first), record(reflection_probes + first + 1), record(reflection_probes + first + 2));
}

// From the probe to where the ray leaves the parallax shape. A lobe covers little of a wall that is close, and so
// looks narrower from the probe (Lagarde and de Rousiers 2014).
vec3 projected(int first, bool box, vec3 position, vec3 direction, inout float roughness) {
    vec3 from = vec4(position, 1.0) * probe_rows(first + 3), along = vec4(direction, 0.0) * probe_rows(first + 3);
    float middle = -dot(from, along) / dot(along, along);
    float distance = middle + sqrt(max(middle * middle + (1.0 - dot(from, from)) / dot(along, along), 0.0));
    if (box) distance = -max3(-(1.0 - from * sign(along)) / max(abs(along), 1e-12));
    vec3 offset = position + direction * max(distance, 0.0) - record(reflection_probes + first + 6).xyz;
    roughness *= mix(sqrt(clamp(distance / length(offset), 0.01, 1.5)), 1.0, roughness);
    return safe_normalize(offset);
}

// `tied` is the one probe to use, or -1.
Reflected reflected(vec3 position, vec3 normal, vec3 face, vec3 direction, float roughness, int tied) {
    Reflected sum = Reflected(vec4(0.0), vec4(0.0), vec3(0.0), vec3(0.0), 0.0, 0.0), peers = sum;
    // Probes of one rank blend with each other, and together take their part of what the ranks above have left.
    float left = 1.0, cover = 0.0, rank = 0.0;
    for (int p = 0; p <= reflection_probe_count; p++) {
        int first = PROBE_ENTRIES * p;
        vec4 look = record(reflection_probes + first + 7), standing = record(reflection_probes + first + 8);
        if (standing.z != rank) {
            float taken = left * min(cover, 1.0), scale = taken / (peers.share + 1e-20);
            sum = Reflected(sum.glossy + peers.glossy * scale, sum.matt + peers.matt * scale, sum.ambient + peers.ambient * scale,
                            sum.tag + peers.tag * scale, sum.share + taken, sum.ambient_share + peers.ambient_share * scale);
            peers = Reflected(vec4(0.0), vec4(0.0), vec3(0.0), vec3(0.0), 0.0, 0.0);
            left -= taken;
            cover = 0.0;
            rank = standing.z;
        }
        vec3 local = vec4(position + face * standing.w, 1.0) * probe_rows(first);
        // A box that was snapped to a room's walls still holds them.
        float reach = look.z > 0.0 ? max3(abs(local)) : length(local), inside = smoothstep(0.0, 1.0, (1.002 - reach) / look.x);
        inside = standing.x * (tied < 0 ? inside : float(tied == p));
        if (inside * left > 0.0) {
            vec4 place = record(reflection_probes + first + 6);
            float blur = roughness;
            vec3 towards = look.w < 0.0 ? direction : projected(first, look.w > 0.0, position, direction, blur);
            // The nearer of two probes that overlap has the truer view.
            float weight = inside / (square(dot(position - place.xyz, position - place.xyz)) + 1e-8);
            vec4 matt = under_cosine(reflection_blurs, place.w, normal) * weight;
            peers.glossy += blurred(reflection_blurs, place.w, towards, blur) * (weight * look.y);
            peers.matt += matt;
            peers.ambient += matt.rgb * (standing.y * look.y);
            peers.tag += numbered_color(p) * weight;
            peers.share += weight;
            peers.ambient_share += weight * standing.y;
            cover += inside;
        }
    }
    return sum;
}
