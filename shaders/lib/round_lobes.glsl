// A GGX lobe as the sum of three round ones, which are what a blurred panorama holds.
//
// One look-up takes the lobe to be round, as it is only head-on. At a slant it is long in the plane of the view and
// narrow across it, which is why a window leaves a streak on a floor.
#include "lib/lobe_taps.glsl"
#include "lib/math.glsl"

struct RoundLobes {
    // For each: its direction and its roughness.
    mat3x4 lobes;
    vec3 shares;
};

RoundLobes round_lobes(vec3 normal, vec3 to_eye, float roughness) {
    vec3 onward = safe_normalize(normal * dot(normal, to_eye) - to_eye);
    float view_rad = acos(clamp(dot(normal, to_eye), 0.02, 1.0)), r = roughness, t = min(view_rad * 2.0 / PI, 0.95);
    vec4 by_roughness = vec4(1.0, r, r * r, r * r * r), by_slant = vec4(1.0, t, t * t, t * t * t);
    RoundLobes own;
    for (int k = 0; k < LOBE_TAPS; k++) {
        vec3 fit = by_slant * mat3x4(LOBE_FIT[3 * k] * by_roughness, LOBE_FIT[3 * k + 1] * by_roughness, LOBE_FIT[3 * k + 2] * by_roughness);
        // The fit starts at a roughness of 0.18, and below that the taps close up.
        fit.xy *= min(r / 0.18, 1.0);
        float turn_rad = view_rad * (1.0 + r * fit.x);
        own.lobes[k] = vec4(normal * cos(turn_rad) + onward * sin(turn_rad), r * exp(fit.y));
        own.shares[k] = exp(fit.z);
    }
    own.shares /= dot(own.shares, vec3(1.0));
    return own;
}
