// What few materials have, packed into the one target that is left for it.
#include "lib/math.glsl"

struct Extras {
    // What the world's light and its reflection are scaled by.
    vec2 world_factors;
    vec3 coat_normal;  float coat, coat_roughness;
    vec3 sheen;  float sheen_roughness;
    // The albedo for light from behind.
    vec3 foliage;
};

// Square roots give dark values more of the steps. This scale keeps a factor of 1 exact.
const float FACTOR_STEPS = 6400.0;

uvec4 pack_extras(Extras e) {
    uvec2 factors = uvec2(sqrt(e.world_factors) * FACTOR_STEPS + 0.5), normal = uvec2(to_octahedral(e.coat_normal) * 4094.0 + 0.5);
    return uvec4(factors.x | factors.y << 16, normal.x | normal.y << 12 | uint(saturate(e.coat) * 255.0 + 0.5) << 24,
                 packUnorm4x8(vec4(sqrt(e.sheen), e.sheen_roughness)), packUnorm4x8(vec4(sqrt(e.foliage), e.coat_roughness)));
}

Extras unpack_extras(uvec4 bits) {
    vec2 factors = vec2(bits.x & 65535u, bits.x >> 16) / FACTOR_STEPS;
    vec4 sheen = unpackUnorm4x8(bits.z), foliage = unpackUnorm4x8(bits.w);
    return Extras(factors * factors, from_octahedral(vec2(bits.y & 4095u, bits.y >> 12 & 4095u) / 4094.0), float(bits.y >> 24) / 255.0,
                  foliage.a, sheen.rgb * sheen.rgb, sheen.a, foliage.rgb * foliage.rgb);
}
