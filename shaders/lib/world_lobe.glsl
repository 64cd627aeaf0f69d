// The world under a specular lobe, with nothing in the way.
#include "lib/round_lobes.glsl"
#include "lib/world.glsl"

vec3 world_in_lobes(RoundLobes own) {
#ifdef PANORAMA
    vec3 sum = vec3(0.0);
    for (int k = 0; k < LOBE_TAPS; k++) sum += world_reflection(own.lobes[k].xyz, own.lobes[k].w) * own.shares[k];
    return sum;
#else
    return world_color;
#endif
}

vec3 world_in_lobe(vec3 normal, vec3 to_eye, float roughness) { return world_in_lobes(round_lobes(normal, to_eye, roughness)); }
