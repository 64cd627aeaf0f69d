// The shadows of clouds: noise on the ground, which drifts with the wind and leans along a sun's rays.
#include "lib/math.glsl"

// One over their size, and how far they have drifted in such sizes.
uniform vec3 cloud_frame;
uniform float cloud_cover;

// The share of the sun that a cloud takes.
const float CLOUD_DARKNESS = 0.8;

float lattice_value(ivec2 corner) {
    uint bits = uint(corner.x) * 0x9E3779B1u + uint(corner.y) * 0x85EBCA77u;
    bits = (bits ^ bits >> 15) * 0x2C1B3C6Du;
    return float((bits ^ bits >> 13) & 65535u) / 65535.0;
}

float value_noise(vec2 at) {
    ivec2 corner = ivec2(floor(at));
    vec2 f = smoothstep(0.0, 1.0, fract(at));
    return mix(mix(lattice_value(corner), lattice_value(corner + ivec2(1, 0)), f.x),
               mix(lattice_value(corner + ivec2(0, 1)), lattice_value(corner + 1), f.x), f.y);
}

float through_clouds(vec3 position, vec3 to_sun) {
    vec2 at = (position.xz - to_sun.xz * position.y / max(to_sun.y, 0.1)) * cloud_frame.x - cloud_frame.yz;
    float noise = 0.6 * value_noise(at) + 0.28 * value_noise(GOLDEN_TURN * at * 2.3) + 0.12 * value_noise(at * 5.1 * GOLDEN_TURN);
    // The noise is nearly normal, and this makes it nearly even from 0 to 1, so that the cover is a share of the ground.
    float rank = 1.0 / (1.0 + exp(11.3 * (0.5 - noise)));
    return 1.0 - CLOUD_DARKNESS * saturate(0.5 + (cloud_cover - rank) / (0.02 + 1.5 * cloud_cover * (1.0 - cloud_cover)));
}
