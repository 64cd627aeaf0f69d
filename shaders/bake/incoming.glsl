// The light, other than lamps', that comes to a point from one direction.
// A glowing surface is found both by chance and on purpose, and the two are weighed by the balance heuristic.
#include "bake/cache.glsl"
#include "lib/world.glsl"

uniform sampler2D patch_radiances, glow_points;
uniform int glow_point_count;

struct Incoming {
    Hit hit;
    // The patch, or -1.
    int source;
    // The world is given whether or not something hides it.
    vec3 bounced, glow, world;
};

// `density` is that of the direction, for each steradian.
Incoming incoming(vec3 origin, vec3 direction, float density) {
    Incoming light = Incoming(trace(origin, direction, FAR, false), -1, vec3(0.0), vec3(0.0), world_reflection(direction, 0.25));
    if (light.hit.distance < FAR) {
        float distance = light.hit.distance;
        light.source = patch_at(origin + direction * max(distance - lift_m, 0.0) + light.hit.normal * lift_m, light.hit.normal);
        if (light.source >= 0) light.bounced = entry(patch_radiances, light.source).rgb;
#ifdef GLOWS
        float on_purpose = glow_density(light.hit.spot) * distance * distance / (abs(dot(direction, light.hit.normal)) + 1e-9);
        light.glow = glow_at(light.hit.spot) * (density / (density + on_purpose));
#endif
    }
    return light;
}

#ifdef GLOWS
// A sample of glowing surfaces, weighed as one of `incoming` is. With no normal, directions are all equally likely.
vec3 sought_glow(vec3 origin, vec3 normal, uint seed, out vec3 direction) {
    const int CANDIDATES = 4;
    vec2 chances = even_point(seed);
    Lottery lottery = Lottery(0.0, chances.y);
    vec3 color = vec3(0.0), target = origin;
    direction = normal;
    for (int k = 0; k < CANDIDATES; k++) {
        int i = min(int((k + chances.x) / CANDIDATES * glow_point_count), glow_point_count - 1);
        vec4 place = entry(glow_points, 3 * i), face = entry(glow_points, 3 * i + 1), at = entry(glow_points, 3 * i + 2);
        Spot spot = Spot(int(place.w), joined(at.z, at.w), at.xy);
        vec3 offset = place.xyz - origin, towards = safe_normalize(offset);
        float density = normal == vec3(0.0) ? 0.25 / PI : max(dot(normal, towards), 0.0) / PI;
        float steradians = abs(dot(towards, face.xyz)) / (dot(offset, offset) + 1e-30);
        vec3 light = glow_at(spot) * coverage_at(spot) * (density * steradians * face.w * glow_point_count);
        light *= glow_density(spot) / (glow_density(spot) + density * steradians);
        float weight = dot(light, LUMINANCE);
        if (wins(lottery, weight)) {
            color = light / weight;
            direction = towards;
            target = place.xyz - face.xyz * (sign(dot(offset, face.xyz)) * lift_m);
        }
    }
    return lottery.total > 0.0 && is_clear(origin, target) ? color * (lottery.total / CANDIDATES) : vec3(0.0);
}
#endif
