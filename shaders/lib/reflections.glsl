// What reflection probes show at a point. gpu/reflections.py fills the tables.
#include "lib/blurs.glsl"
#include "lib/round_lobes.glsl"
#include "layouts/reflection_probe"

// Where they start in the records, in the order in which they claim a point.
uniform int reflection_probes;
uniform sampler2DArray reflection_blurs;
uniform int reflection_probe_count;
struct Reflected {
    // All are multiplied by their shares. Alpha is how much of the world shows.
    vec4 glossy;
    // Under a cosine about the normal: to compare with the light on the surface, and to replace it.
    vec4 matt;
    vec3 ambient, tag;
    float share, ambient_share;
};

// From the probe to where the ray leaves the parallax shape. A lobe covers little of a wall that is close, and so
// looks narrower from the probe (Lagarde and de Rousiers 2014).
vec3 projected(ReflectionProbe probe, vec3 position, vec3 direction, inout float roughness) {
    vec3 from = vec4(position, 1.0) * probe.parallax, along = vec4(direction, 0.0) * probe.parallax;
    float middle = -dot(from, along) / dot(along, along);
    float distance = middle + sqrt(max(middle * middle + (1.0 - dot(from, from)) / dot(along, along), 0.0));
    if (probe.parallax_shape == BOX) distance = -max3(-(1.0 - from * sign(along)) / max(abs(along), 1e-12));
    vec3 offset = position + direction * max(distance, 0.0) - probe.position;
    roughness *= mix(sqrt(clamp(distance / length(offset), 0.01, 1.5)), 1.0, roughness);
    return safe_normalize(offset);
}

vec4 probe_in_lobes(ReflectionProbe probe, vec3 position, RoundLobes own) {
    vec4 sum = vec4(0.0);
    for (int k = 0; k < LOBE_TAPS; k++) {
        float blur = own.lobes[k].w;
        vec3 towards = probe.parallax_shape == NONE ? own.lobes[k].xyz : projected(probe, position, own.lobes[k].xyz, blur);
        // A lobe's tail falls steeply as it narrows. An even blend with the first blur would smear a window over a mirror.
        blur *= square(min(blur * (BLUR_LEVELS - 1), 1.0));
        sum += blurred(reflection_blurs, probe.layer, towards, blur) * own.shares[k];
    }
    return sum;
}

// `tied` is the one probe to use, or NONE.
Reflected reflected(vec3 position, vec3 normal, vec3 face, RoundLobes lobes, int tied) {
    Reflected sum = Reflected(vec4(0.0), vec4(0.0), vec3(0.0), vec3(0.0), 0.0, 0.0), peers = sum;
    // Probes of one rank blend with each other, and together take their part of what the ranks above have left.
    float left = 1.0, cover = 0.0;
    for (int p = 0; p < reflection_probe_count; p++) {
        ReflectionProbe probe = read_reflection_probe(reflection_probes, p);
        vec3 local = vec4(position + face * probe.reach_out_m, 1.0) * probe.influence;
        // A box that was snapped to a room's walls still holds them.
        float reach = probe.shape == BOX ? max3(abs(local)) : length(local), inside = smoothstep(0.0, 1.0, (1.002 - reach) / probe.falloff);
        inside = probe.share * (tied == NONE ? inside : float(tied == p));
        if (inside * left > 0.0) {
            // The nearer of two probes that overlap has the truer view.
            float weight = inside / (square(dot(position - probe.position, position - probe.position)) + 1e-8);
            vec4 matt = under_cosine(reflection_blurs, probe.layer, normal) * weight;
            peers.glossy += probe_in_lobes(probe, position, lobes) * (weight * probe.strength);
            peers.matt += matt;
            peers.ambient += matt.rgb * (probe.has_ambient * probe.strength);
            peers.tag += numbered_color(p) * weight;
            peers.share += weight;
            peers.ambient_share += weight * probe.has_ambient;
            cover += inside;
        }
        if (probe.ends_rank > 0.0) {
            float taken = left * min(cover, 1.0), scale = taken / (peers.share + 1e-20);
            sum = Reflected(sum.glossy + peers.glossy * scale, sum.matt + peers.matt * scale, sum.ambient + peers.ambient * scale,
                            sum.tag + peers.tag * scale, sum.share + taken, sum.ambient_share + peers.ambient_share * scale);
            peers = Reflected(vec4(0.0), vec4(0.0), vec3(0.0), vec3(0.0), 0.0, 0.0);
            left -= taken;
            cover = 0.0;
        }
    }
    return sum;
}
