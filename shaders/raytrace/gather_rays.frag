// Each sensor's ray into its lobe, and with GLOW_POINTS its shadow ray to something that glows.
#include "layouts/glow_point"
#include "raytrace/foci.glsl"
#include "raytrace/lobes.glsl"
#include "raytrace/offsets.glsl"

// The origin and reach; the direction; and the weight, the lobe's own density in that direction, whether that lay under
// the face, and a factor of its light that is no part of the weight.
layout(location = 0) out vec4 out_ray[3];

// That of the parts which its rays meet.
int stopping_flag(Sensor s) { return s.alpha == DIFFUSE ? BOUNCES : IS_REFLECTED; }

#ifdef GLOW_POINTS
uniform usampler2D glow_points;
uniform int glow_point_count;

// As occlusion.frag reads it.
layout(location = 3) out vec4 out_glow_ray[3];

// Resampled importance sampling among a few points, each weighed against a chance hit by the balance heuristic.
void aim_at_glow(Sensor s) {
    const int CANDIDATES = 6;
    vec2 chances = stratified_point(pass_number, s.passes, 1u);
    Reservoir reservoir = Reservoir(0.0, chances.x);
    vec3 color = vec3(0.0), target = s.position;
    for (int k = 0; k < CANDIDATES; k++) {
        GlowPoint point = read_glow_point(glow_points, min(int((k + chances.y) / CANDIDATES * glow_point_count), glow_point_count - 1));
        vec3 offset = point.position - s.position, towards = safe_normalize(offset);
        vec2 lobe = lobe_density_and_weight(s, towards) * step(0.0, dot(towards, s.face));
        // The lobe's density for each square metre of what glows.
        float cosine = -dot(towards, point.normal);
        cosine = (point.flags & ONE_SIDED) != 0 ? max(cosine, 0.0) : abs(cosine);
        if ((point.flags & stopping_flag(s)) == 0) cosine = 0.0;
        float by_chance = lobe.x * cosine / (dot(offset, offset) + 1e-30);
        vec3 light = point.glow * (lobe.y * by_chance / (point.density + by_chance * float((point.flags & ONLY_SAMPLED) == 0) + 1e-36));
        float weight = dot(light, LUMINANCE);
        if (update(reservoir, weight)) {
            color = light / weight;
            float offset_m = 2.0 * ray_offset_m(abs(point.position) + abs(offset), point.normal);
            target = point.position - point.normal * (sign(dot(offset, point.normal)) * offset_m);
        }
    }
    out_glow_ray[0] = vec4(s.position, reservoir.total > 0.0 ? 0.9999 : 0.0);
    out_glow_ray[1] = vec4(target - s.position, NONE);
    out_glow_ray[2] = vec4(color * (reservoir.total / CANDIDATES * fresnel_gain(s, safe_normalize(target - s.position))), 1.0);
}
#endif

void main() {
    Sensor s = sensor_at(ivec2(gl_FragCoord.xy));
    for (int k = 0; k < 3; k++) out_ray[k] = vec4(0.0);
#ifdef GLOW_POINTS
    for (int k = 0; k < 3; k++) out_glow_ray[k] = vec4(0.0);
#endif
    if (pass_number >= s.passes) return;
    // Odd passes are aimed at the foci.
    bool guided = focus_count > 0 && s.alpha == DIFFUSE && s.normal != vec3(0.0) && (s.passes & 1) == 0;
    vec2 point = stratified_point(guided ? pass_number / 2 : pass_number, guided ? s.passes / 2 : s.passes, 0u);
    vec3 direction = sample_lobe(s, point);
    if (guided && (pass_number & 1) == 1) sample_foci(s, point, direction);
    vec2 lobe = lobe_density_and_weight(s, direction);
    float weight = guided ? 2.0 * lobe.x / (lobe.x + foci_density(s, direction, lobe.x) + 1e-30) : lobe.y;
    // As in Cycles, no diffuse light comes from under the face.
    bool under = dot(direction, s.face) < 0.0;
    vec2 bumps = s.normal == vec3(0.0) ? vec2(1.0) : between_bumps(s.normal, s.face, direction);
    float gain = s.alpha == DIFFUSE ? bumps.x * float(!under) : bumps.y * fresnel_gain(s, direction);
    out_ray[0] = vec4(s.position, weight > 0.0 && !(under && s.alpha == DIFFUSE) ? FAR : 0.0);
    out_ray[1] = vec4(above_face(direction, s.face), -stopping_flag(s));
    out_ray[2] = vec4(weight, lobe.x, under, gain);
#ifdef GLOW_POINTS
    aim_at_glow(s);
#endif
}
