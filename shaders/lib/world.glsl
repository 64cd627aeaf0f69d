// The world's light, with nothing in the way. Without PANORAMA it is one colour.
#include "lib/blurs.glsl"

uniform vec3 world_color;
uniform mat3 panorama_from_world;
uniform sampler2DArray world_blurs;

vec3 world_reflection(vec3 direction, float roughness) {
#ifdef PANORAMA
    return world_color * blurred(world_blurs, 0.0, panorama_from_world * direction, roughness).rgb;
#else
    return world_color;
#endif
}

// Irradiance over pi.
vec3 world_diffuse(vec3 normal) {
#ifdef PANORAMA
    return world_color * under_cosine(world_blurs, 0.0, panorama_from_world * normal).rgb;
#else
    return world_color;
#endif
}
