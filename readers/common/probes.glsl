// Reflection probes.

// The way in which the middle of a GGX lobe points (Lagarde and de Rousiers 2014).
vec3 fc_lobe_direction(vec3 normal, vec3 to_eye, float roughness) {
    float smoothness = 1.0 - roughness * roughness;
    return normalize(mix(normal, reflect(-to_eye, normal), smoothness * (sqrt(smoothness) + 1.0 - smoothness)));
}

// One of the lobes of `fc_round_lobes`. `onward` lies in the surface, and points away from the eye.
vec4 fc_round_lobe(vec3 fit, vec3 normal, vec3 onward, float slant_rad, float roughness) {
    // The fits hold from this roughness up. Below it the lobes close in on the mirror's.
    vec2 change = fit.xy * min(roughness / 0.18, 1.0);
    float angle_rad = slant_rad + slant_rad * roughness * change.x;
    return vec4(cos(angle_rad) * normal + sin(angle_rad) * onward, roughness * exp(change.y));
}

// Seen at a slant, a GGX lobe is a streak, which three round ones in a row can follow. The first three columns are
// their directions and roughnesses, and the last has their shares.
mat4 fc_round_lobes(vec3 normal, vec3 to_eye, float roughness) {
    float cosine = dot(normal, to_eye);
    vec3 aside = normal * cosine - to_eye;
    vec3 onward = aside / (length(aside) + 1e-12);
    float slant_rad = acos(clamp(cosine, 0.02, 1.0));
    float slant = min(slant_rad / (0.5 * FC_PI), 0.95);
    vec4 by_slant = vec4(1.0, slant, slant * slant, slant * slant * slant);
    vec4 by_roughness = vec4(1.0, roughness, roughness * roughness, roughness * roughness * roughness);
    vec3 a = fc_lobe_fit_0(by_slant, by_roughness);
    vec3 b = fc_lobe_fit_1(by_slant, by_roughness);
    vec3 c = fc_lobe_fit_2(by_slant, by_roughness);
    vec3 weights = exp(vec3(a.z, b.z, c.z));
    return mat4(
        fc_round_lobe(a, normal, onward, slant_rad, roughness),
        fc_round_lobe(b, normal, onward, slant_rad, roughness),
        fc_round_lobe(c, normal, onward, slant_rad, roughness),
        vec4(weights / (weights.x + weights.y + weights.z), 0.0));
}

// How much of a point a probe claims. `at` is the point in the probe's unit cube or sphere.
float fc_probe_influence(vec3 at, bool is_box, float falloff) {
    float from_middle = is_box ? fc_largest(abs(at)) : length(at);
    // The margin keeps the walls of a room that the box fits exactly.
    return smoothstep(0.0, max(falloff, 1e-3), 1.002 - from_middle);
}

// The direction in which to read a probe that stands at `eye`, and the roughness to read it with. `rows` takes the scene
// to the parallax shape. A wall that is near the surface is less blurred than the same wall seen from the probe.
vec4 fc_parallax(mat4 rows, bool is_box, vec3 eye, vec3 position, vec3 direction, float roughness) {
    float travel = fc_crossings(fc_place(rows, position), fc_turn(rows, direction), is_box).y;
    vec3 sight = position + direction * max(travel, 0.0) - eye;
    float reach = length(sight) + 1e-12;
    return vec4(sight / reach, roughness * mix(sqrt(clamp(travel / reach, 0.01, 1.5)), 1.0, roughness));
}

// What multiplies a probe's picture on a surface that gets `ratios` of the probe's own diffuse light, or `level` in all.
// A gloss follows the colour and the darkness of its own light, and a mirror does only when it is far darker.
vec3 fc_probe_dimming(vec3 ratios, float level, float roughness) {
    return mix(vec3(min(4.0 * level, 1.0)), min(ratios / max(level, 1.0), vec3(2.0)), smoothstep(0.0, 0.25, roughness));
}
