// What one lamp adds to one surface: its light, the material's answer and the shadow.
#include "lib/brdf.glsl"
#include "lib/clouds.glsl"
#include "lib/lights.glsl"
#include "lib/lobes.glsl"
#ifndef UNSHADOWED
#include "lib/shadows.glsl"
#endif

uniform float cel_bands;
uniform vec3 cel_shadow_tint;

#ifdef UNSHADOWED
float shadowing(int i, Surface s, vec3 noise) { return 1.0; }
#else
// How much of a lamp's light at the surface comes from near one point of the lamp, in no particular unit.
float share_from(int i, Surface s, vec3 jitter) {
    if (lights[i].kind == SUN) return max(dot(s.normal, lights[i].z + jitter), 0.0);
    vec3 offset = lights[i].position + jitter - s.position;
    float emitted = lights[i].kind == AREA ? abs(dot(offset, lights[i].z)) : length(offset);
    return max(dot(s.normal, offset), 0.0) * emitted / (square(dot(offset, offset)) + 1e-20);
}

float shadowing(int i, Surface s, vec3 noise) {
    if (shadows[i].faces == 0.0 || !s.takes_shadows) return 1.0;
#ifdef CEL
    // Bands would turn a filter's noise into stipple.
    noise.z = 0.0;
#endif
    float seen = visibility(i, s.position, s.face, lights[i].kind == SUN, !is_minor(i, s.position), noise);
#ifdef SHADOW_JITTER
    // Samples come in pairs at opposite points of a large lamp. The nearer, brighter one counts for more, and
    // the two weights add up to 2, so that full light and full shadow stay exact.
    if (shadows[i].jitter != vec3(0.0)) {
        float here = share_from(i, s, shadows[i].jitter), opposite = share_from(i, s, -shadows[i].jitter);
        seen *= here + opposite > 0.0 ? 2.0 * here / (here + opposite) : 1.0;
    }
#endif
#ifdef MEDIA_BOXES
    seen *= through_media_boxes(s.position, towards_lamp(i, s.position), lights[i].kind == SUN ? FAR : 1.0, 0.5);
#endif
    float strength = shadows[i].strength;
#ifdef SHADOW_LIMITS
    if (shadows[i].distance_m > 0.0) strength *= saturate(10.0 * (1.0 - s.depth_m / shadows[i].distance_m));
#endif
    return mix(1.0, seen, strength);
}
#endif

float light_seen(int i, Surface s, vec3 noise) {
#ifdef CLOUDS
    if (lights[i].kind == SUN) return shadowing(i, s, noise) * through_clouds(s.position, lights[i].z);
#endif
    return shadowing(i, s, noise);
}

#ifdef SIZED_LAMPS
// The lobe is smoother away from its peak, so a lamp there may be larger and still be a point. This is the lamp's radius
// over the distance in which the lobe changes, both as slopes of the facets that reflect it.
float size_in_lobe(Surface s, Arrival a) {
    vec3 sum = s.to_eye + a.direction, off_peak = cross(s.normal, sum);
    return a.angular_radius * inversesqrt(s.alpha * s.alpha * dot(sum, sum) + dot(off_peak, off_peak) + 1e-12);
}

// The fitted cosine says how much of the lobe the lamp covers. The fit has no long tail and no Fresnel term, so it is
// scaled to the true BRDF at the middle of that light.
vec3 shaped_highlight(Surface s, Arrival a) {
    mat3 m = cosine_from_world(s);
    vec3 covered = form_factor(vec3(0.0, 0.0, 1.0), m * a.centre, m * a.x, m * a.y, a.ellipse);
    vec3 middle = safe_normalize(covered), towards = inverse(m) * middle;
    float stretch = length(towards), fitted = middle.z / PI * abs(determinant(m)) * stretch * stretch * stretch;
    towards /= stretch + 1e-30;
    vec3 albedo = specular_brdf(s, towards, 0.0) * max(dot(s.normal, towards), 0.0) / (fitted + 1e-30);
    return mix(min(albedo, 4.0), s.specular_albedo, saturate(covered.z)) * (a.radiance * covered.z);
}
#endif

// Over the lamp's colour.
vec3 highlight(Surface s, Arrival a) {
#ifdef SIZED_LAMPS
    float size = size_in_lobe(s, a), shaped = smoothstep(0.25, 0.5, size) * smoothstep(0.4, 0.8, a.angular_radius / s.alpha);
    vec3 specular = specular_brdf(s, a.direction, min(0.3 * min(a.angular_radius, s.alpha), 0.6 * size * s.alpha)) * a.irradiance;
    if (shaped > 0.0) specular = mix(specular, shaped_highlight(s, a), shaped);
    return specular;
#else
    return specular_brdf(s, a.direction, 0.0) * a.irradiance;
#endif
}

// Irradiance, with its shadow. In the cel look a sun's is what it adds to its shadow tint.
vec3 diffuse_light(int i, Surface s, Arrival a, float seen) {
#ifdef CEL
    float cosine = lights[i].kind == SUN ? a.irradiance : max(dot(s.normal, a.direction), 1e-3), level = cosine * seen;
    if (cel_bands > 0.0) level = floor(level * cel_bands + 0.5) / cel_bands;
    if (lights[i].kind == SUN) return (a.color - cel_shadow_tint * dot(a.color, LUMINANCE)) * level;
    return a.color * (a.irradiance / cosine * level);
#else
    return a.color * (seen * a.irradiance);
#endif
}

vec3 light_from_behind(int i, Surface front, vec3 noise) {
    if (lobes.back.diffuse_albedo == vec3(0.0)) return vec3(0.0);
    Surface s = lobes.back;
    s.takes_shadows = front.takes_shadows;
    Arrival a = arrival(i, s.position, s.normal);
    return a.irradiance > 0.0 ? s.diffuse_albedo * max(diffuse_light(i, s, a, light_seen(i, s, noise)), 0.0) / PI : vec3(0.0);
}

#ifdef LATE_MATERIAL
Surface with_material(Surface s);
#else
Surface with_material(Surface s) { return s; }
#endif

// The part of the last `reflected_light` that is highlights.
vec3 reflected_gloss = vec3(0.0);

vec3 reflected_light(int i, Surface s, vec3 noise) {
    reflected_gloss = vec3(0.0);
    Arrival a = arrival(i, s.position, s.normal);
    // What needs no light on the front.
    vec3 ambient = vec3(0.0);
    vec2 factors = vec2(1.0);
#ifdef CHEATS
    ambient = a.color * s.diffuse_albedo * (options[i].ambient * a.facing_irradiance / PI);
    factors = vec2(options[i].diffuse, options[i].specular);
#endif
#ifdef CEL
    if (lights[i].kind == SUN) ambient += s.diffuse_albedo * cel_shadow_tint * (factors.x * dot(a.color, LUMINANCE) / PI);
#endif
#if defined(FOLIAGE) && !defined(IRRADIANCE)
    ambient += light_from_behind(i, s, noise) * factors.x;
#endif
    if (a.irradiance <= 0.0) return ambient;
    float seen = light_seen(i, s, noise);
    if (seen <= 0.0) return ambient;
#ifdef IRRADIANCE
    return a.color * (seen * a.irradiance);
#endif
    s = with_material(s);
    vec3 specular = highlight(s, a);
#ifdef SHEEN
    specular += sheen_brdf(s, a.direction) * a.irradiance;
#endif
#ifdef COAT
    if (lobes.coat.specular_albedo.g > 0.0) specular += highlight(lobes.coat, arrival(i, s.position, lobes.coat.normal));
#endif
    vec3 diffuse = s.diffuse_albedo * rough_diffuse_gain(s, a.direction) * diffuse_light(i, s, a, seen);
#if defined(UNSHADOWED) && !defined(CEL)
    factors *= between_bumps(s.normal, s.face, a.direction);
#endif
    reflected_gloss = a.color * specular * (seen * factors.y);
    return ambient + diffuse * (factors.x / PI) + reflected_gloss;
}
