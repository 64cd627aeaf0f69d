// The light that a lamp sends to a point, as in Cycles. light_table.py fills the table.
// The defines SUNS, BULBS (points and spots), AREAS and SPREADS say which kinds a scene has.
#include "layouts/light"
#include "lib/math.glsl"
#include "lib/light_options.glsl"
#include "lib/polygons.glsl"

layout(std140) uniform Lights { Light lights[BATCH_LIGHTS]; };
uniform int light_count;

// Of unit length for a sun.
vec3 towards_lamp(int i, vec3 position) { return lights[i].kind == SUN ? lights[i].z : lights[i].position - position; }

// Whether its light may come within `radius_m` of a point.
bool may_reach(int i, vec3 position, float radius_m) {
    vec3 offset = position - lights[i].position;
    float along = -dot(offset, lights[i].z), across = length(offset + lights[i].z * along);
    return lights[i].kind == SUN || across * lights[i].bound_cos - along * lights[i].bound_sin < radius_m + lights[i].radius + 1e-6 * across;
}

// The same for the line from `a` to `b`, and with the light's range.
bool may_reach(int i, vec3 a, vec3 b, float radius_m) {
    vec3 start = a - lights[i].position, line = b - a, axis = -lights[i].z;
    vec3 nearest = start + line * saturate(-dot(start, line) / (dot(line, line) + 1e-20));
    // across x cos - along x sin, the distance from the cone, has one turning point along the line.
    float rise = dot(line, axis), cosine = lights[i].bound_cos, sine = lights[i].bound_sin;
    vec3 aside = start - axis * dot(start, axis), drift = line - axis * rise;
    float drift2 = dot(drift, drift) + 1e-20, closest = -dot(aside, drift) / drift2;
    float gap_m = length(aside + drift * closest), slack = square(cosine) * drift2 - square(sine * rise);
    float turning = slack > 0.0 ? closest + gap_m * sine * rise * inversesqrt(slack * drift2) : rise > 0.0 ? 1.0 : 0.0;
    float t = saturate(turning), outside_m = length(aside + drift * t) * cosine - (dot(start, axis) + rise * t) * sine;
    // A cone wider than a half space is not convex, and the line's ends are its best points.
    if (cosine < 0.0) outside_m = min(length(aside) * cosine, length(aside + drift) * cosine - rise * sine) - dot(start, axis) * sine;
    bool in_range = (length(nearest) - radius_m) * lights[i].inverse_range < 1.0;
    return lights[i].kind == SUN || (in_range && outside_m < radius_m + lights[i].radius);
}

// Among many lamps, one that gives a point less than this is drawn there as if it had no size. 0 for none.
uniform float minor_irradiance;

bool is_minor(int i, vec3 position) {
#ifdef PROFILES
    if (options[i].profile >= 0.0) return false;
#endif
    vec3 offset = lights[i].position - position;
    float distance2 = dot(offset, offset), area = 4.0 * lights[i].half_width * lights[i].half_height;
    float intensity = max3(lights[i].color) * (lights[i].kind == AREA ? area * dot(offset, lights[i].z) * inversesqrt(distance2) : 1.0);
    bool plain = lights[i].kind != SUN && lights[i].tan_spread == 0.0 && minor_irradiance > 0.0;
    return plain && intensity < minor_irradiance * distance2 && 16.0 * square(lights[i].radius) < distance2;
}

struct Arrival {
    vec3 color;
    // Over that colour: on the surface, and on one that faces the lamp. Zero if the lamp does not reach the point.
    float irradiance, facing_irradiance;
    vec3 direction;
    // The lamp as seen from the point: its outline, and its radiance over that colour.
    vec3 centre, x, y;
    bool ellipse;
    float radiance, angular_radius;
};

// The mean cosine over a disk whose radius has this sine, with the part below the horizon left out.
float horizon_cosine(float cosine, float sine) {
#ifdef SIZED_LAMPS
    return cosine >= sine ? cosine : square(max(cosine + sine, 0.0)) / (4.0 * sine + 1e-20);
#else
    return max(cosine, 0.0);
#endif
}

void face_the_point(inout Arrival a, vec3 normal, float facing_irradiance, float sine) {
    float tangent = sine * inversesqrt(max(1.0 - sine * sine, 1e-4));
    a.irradiance = facing_irradiance * horizon_cosine(dot(normal, a.direction), sine);
    a.facing_irradiance = facing_irradiance;
    a.centre = a.direction;
    a.x = any_perpendicular(a.direction) * tangent;
    a.y = cross(a.direction, a.x);
    a.ellipse = true;
    a.radiance = facing_irradiance / (PI * sine * sine + 1e-20);
    a.angular_radius = tangent;
}

float cone_mask(int i, vec3 to_light, float sine) {
    vec3 local = vec3(dot(to_light, lights[i].x), dot(to_light, lights[i].y), dot(to_light, lights[i].z));
    float cosine = local.z * inversesqrt(dot(local, local));
#ifdef SIZED_LAMPS
    // Each part of a large lamp has its own cone, which blurs the edge.
    float half_width = sqrt(square(lights[i].edge_half_width) + 1.25 * sine * sine * (1.0 - cosine * cosine));
#else
    float half_width = lights[i].edge_half_width;
#endif
    float t = saturate(0.5 + (cosine - lights[i].edge_cos) * (0.5 / half_width));
    return t * t * mix(1.0, 3.0 - 2.0 * t, lights[i].smooth_edge);
}

Arrival arrival(int i, vec3 position, vec3 normal) {
    Arrival a = Arrival(lights[i].color, 0.0, 0.0, lights[i].z, vec3(0.0), vec3(0.0), vec3(0.0), false, 0.0, 0.0);
    vec3 offset = lights[i].position - position;
    float distance2 = max(dot(offset, offset), 1e-12);
    // KHR_lights_punctual's window.
    float in_range = saturate(1.0 - square(distance2 * square(lights[i].inverse_range)));
#ifdef SUNS
    if (lights[i].kind == SUN) face_the_point(a, normal, 1.0, lights[i].radius);
#endif
#ifdef BULBS
    if (lights[i].kind == BULB) {
        float radius2 = square(lights[i].radius);
        float falloff = 1.0 / max(distance2 + radius2 * lights[i].soft_falloff, radius2);
        float sine = sqrt(radius2 * falloff);
        a.direction = offset * inversesqrt(distance2);
        if (lights[i].edge_cos > NO_CONE) falloff *= cone_mask(i, a.direction, sine);
        face_the_point(a, normal, falloff * in_range, sine);
    }
#endif
#ifdef AREAS
    float height = dot(offset, lights[i].z);
#ifdef PROFILES
    // A measured luminaire may shine upwards too, and does not go dark edge-on.
    if (lights[i].kind == AREA && options[i].profile >= 0.0) {
        float least_height = 0.01 * sqrt(distance2);
        offset += lights[i].z * (abs(height) < least_height ? (height < 0.0 ? -least_height : least_height) - height : 0.0);
        height = max(abs(height), least_height);
    }
#endif
    if (lights[i].kind == AREA && height > 1e-5 * lights[i].radius) {
        a.centre = offset;
        a.x = lights[i].x * lights[i].half_width;
        a.y = lights[i].y * lights[i].half_height;
        a.ellipse = lights[i].ellipse > 0.0;
        a.angular_radius = lights[i].radius * inversesqrt(distance2);
        a.radiance = in_range;
        // Far away, the polygon's terms cancel to below float precision, and a point is exact enough.
        float area = (a.ellipse ? PI : 4.0) * lights[i].half_width * lights[i].half_height;
        vec3 flux = offset * (area * height / (PI * distance2 * distance2));
        if (a.angular_radius > 0.02 && !is_minor(i, position)) flux = form_factor(normal, a.centre, a.x, a.y, a.ellipse);
#ifdef SPREADS
        if (lights[i].tan_spread > 0.0) {
            mat3 axes = mat3(lights[i].x, lights[i].y, lights[i].z);
            vec2 half_size = vec2(lights[i].half_width, lights[i].half_height);
            vec3 gathered = axes * spread_form_factor(normal * axes, -offset * axes, half_size, a.ellipse, lights[i].tan_spread);
            a.radiance *= dot(gathered, normal) / max(dot(flux, normal), 1e-20);
            flux = gathered;
        }
#endif
        a.irradiance = PI * in_range * max(dot(flux, normal), 0.0);
        a.direction = safe_normalize(flux);
#ifdef CHEATS
        // Only the ambient term needs this, so a disk that faces the point will do.
        a.facing_irradiance = in_range * area * height * inversesqrt(distance2) / (distance2 + area / PI);
        if (lights[i].tan_spread > 0.0) a.facing_irradiance *= max(lights[i].tan_spread - sqrt(max(distance2 / square(height) - 1.0, 0.0)), 0.0);
#endif
    }
#endif
#if defined(PROFILES) || defined(COOKIES)
    mat3 frame = mat3(lights[i].x, lights[i].y, lights[i].z);
#endif
#ifdef PROFILES
    if (options[i].profile >= 0.0 && a.facing_irradiance + a.irradiance > 0.0) {
        // Far away the line to the lamp's centre is the measured direction. Near a panel, its light is a better one.
        vec3 outward = -normalize(mix(safe_normalize(lights[i].position - position), a.direction, saturate(a.angular_radius - 0.25)));
        outward = outward * mat3(normalize(frame[0]), normalize(frame[1]), frame[2]);
        a.color *= profile_intensity(i, outward) / (lights[i].kind == AREA ? max(abs(outward.z), 0.01) : 1.0);
    }
#endif
#ifdef COOKIES
    if (options[i].cookie >= 0.0) a.color *= cookie_tint(i, -offset * frame, lights[i].kind == SUN);
#endif
#ifdef CHEATS
    a.color *= falloff_gain(i, sqrt(distance2));
#endif
    return a;
}
