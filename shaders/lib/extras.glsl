// What few materials have, packed into the one target that is left for it.
#include "lib/math.glsl"

struct Extras {
    // What the world's light and its reflection are scaled by.
    vec2 world_factors;
    vec3 coat_normal;  float coat, coat_roughness;
    vec3 sheen;  float sheen_roughness;
    // The albedo for light from behind.
    vec3 foliage;
    // GGX's alpha is over this along the tangent, and times this across it. A round lobe has 1.
    float aspect;  vec3 tangent;
    // Oren and Nayar's, from 0 to 1.
    float diffuse_roughness;
    bool single_scattering, microfibers;
    // What a second glossy lobe reflects. It has the coat's normal and roughness, and lies beside the base, not over it.
    vec3 second_gloss;
    // A Toon lobe's size and smoothing in quarter turns, and its share of the diffuse light.
    vec3 toon;
    // The width of Burley's profile in metres for red, green and blue, and the share of the diffuse light that has it.
    vec4 subsurface;
};

Extras no_extras(vec2 world_factors, vec3 normal) {
    return Extras(world_factors, normal, 0.0, 0.0, vec3(0.0), 0.0, vec3(0.0), 1.0, vec3(0.0), 0.0, false, false, vec3(0.0), vec3(0.0), vec4(0.0));
}

// A Toon lobe is even out to its size, and then falls in a straight line. This is its integral over a cone of 2 pi.
float toon_integral(vec2 toon) {
    float size = 0.5 * PI * toon.x, smoothing = 0.5 * PI * toon.y, end = min(size + smoothing, 0.5 * PI);
    if (smoothing < 0.01) return 1.0 - cos(end);
    return 1.0 - (1.0 - (end - size) / smoothing) * cos(end) - (sin(end) - sin(size)) / smoothing;
}

// Square roots give dark values more of the steps. This scale keeps a factor of 1 exact.
const float FACTOR_STEPS = 400.0;
// There are 24 bits for one of these five. Which it is shares a byte with the sheen's roughness.
const uint FOLIAGE_BITS = 0u, ANISOTROPY_BITS = 1u, SUBSURFACE_BITS = 2u, TOON_BITS = 3u, SECOND_GLOSS_BITS = 4u;
// That byte's last value is for foliage above 1, which is stored over this: the most that a colour of a graph may be.
const uint BRIGHT_FOLIAGE_BITS = 5u;
const float MAX_ALBEDO = 4.0;
// Widths go up from here in quarter stops.
const float MIN_SUBSURFACE_M = 2e-5;

uvec4 pack_extras(Extras e) {
    uvec2 factors = uvec2(sqrt(e.world_factors) * FACTOR_STEPS + 0.5), normal = uvec2(to_octahedral(e.coat_normal) * 4094.0 + 0.5);
    bool bright = max3(e.foliage) > 1.0 && e.sheen == vec3(0.0);
    uint kind = bright ? BRIGHT_FOLIAGE_BITS : FOLIAGE_BITS, bits = packUnorm4x8(vec4(sqrt(e.foliage / (bright ? MAX_ALBEDO : 1.0)), 0.0));
#ifdef HAS_ANISOTROPY
    if (e.aspect < 1.0) {
        kind = ANISOTROPY_BITS;
        bits = packUnorm4x8(vec4(sqrt(e.aspect), to_octahedral(e.tangent), 0.0));
    }
#elif defined(HAS_SUBSURFACE)
    uvec4 steps = uvec4(clamp(vec4(4.0 * log2(max(e.subsurface.rgb / MIN_SUBSURFACE_M, 1.0)), 63.0 * e.subsurface.a) + 0.5, 0.0, 63.0));
    kind = SUBSURFACE_BITS;
    bits = steps.r | steps.g << 6 | steps.b << 12 | steps.a << 18;
#elif defined(HAS_TOON)
    kind = TOON_BITS;
    bits = packUnorm4x8(vec4(e.toon, 0.0));
#elif defined(HAS_SECOND_GLOSS)
    kind = SECOND_GLOSS_BITS;
    bits = packUnorm4x8(vec4(sqrt(e.second_gloss), 0.0));
#endif
    return uvec4(factors.x | factors.y << 12 | uint(e.single_scattering) << 24 | uint(e.microfibers) << 25 |
                     uint(saturate(e.diffuse_roughness) * 63.0 + 0.5) << 26,
                 normal.x | normal.y << 12 | uint(saturate(e.coat) * 255.0 + 0.5) << 24,
                 packUnorm4x8(vec4(sqrt(e.sheen), 0.0)) | min(51u * kind + uint(saturate(e.sheen_roughness) * 50.0 + 0.5), 255u) << 24,
                 bits | uint(saturate(e.coat_roughness) * 255.0 + 0.5) << 24);
}

Extras unpack_extras(uvec4 bits) {
    vec2 factors = vec2(bits.x & 4095u, bits.x >> 12 & 4095u) / FACTOR_STEPS;
    vec4 sheen = unpackUnorm4x8(bits.z), last = unpackUnorm4x8(bits.w);
    uint kind = uint((float(bits.z >> 24) + 0.5) / 51.0);
    float foliage_scale = kind == BRIGHT_FOLIAGE_BITS ? MAX_ALBEDO : float(kind == FOLIAGE_BITS);
    Extras e = Extras(factors * factors, from_octahedral(vec2(bits.y & 4095u, bits.y >> 12 & 4095u) / 4094.0), float(bits.y >> 24) / 255.0,
                      last.a, sheen.rgb * sheen.rgb, float((bits.z >> 24) - 51u * kind) / 50.0, last.rgb * last.rgb * foliage_scale,
                      1.0, vec3(0.0), float(bits.x >> 26) / 63.0, bool(bits.x >> 24 & 1u), bool(bits.x >> 25 & 1u),
                      last.rgb * last.rgb * float(kind == SECOND_GLOSS_BITS), last.rgb * float(kind == TOON_BITS), vec4(0.0));
#ifdef ANISOTROPY
    if (kind == ANISOTROPY_BITS) {
        e.aspect = last.r * last.r;
        e.tangent = from_octahedral(last.gb);
    }
#endif
#ifdef SUBSURFACE
    vec4 steps = vec4(uvec4(bits.w) >> uvec4(0u, 6u, 12u, 18u) & 63u);
    if (kind == SUBSURFACE_BITS) e.subsurface = vec4(MIN_SUBSURFACE_M * exp2(0.25 * steps.rgb), steps.a / 63.0);
#endif
    return e;
}
