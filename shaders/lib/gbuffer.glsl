// Reads the surface that a pixel shows; gpu/surface_layout.py has the layout.
#include "lib/baked.glsl"
#include "lib/brdf.glsl"
#include "lib/camera.glsl"
#include "lib/lobes.glsl"
#include "lib/noise_corner.glsl"

uniform sampler2D g_depth, g_base, g_normals, g_finish, g_specular, g_emission, transmittance;
uniform usampler2D g_extras, g_baked;
uniform float sample_weight;
// Moves the noise on for each sample.
uniform vec2 noise_shift;

// As texelFetch, for an unfiltered texture. llvmpipe does this faster, as it need not look for a mip level.
#define pixel_of(image, pixel) textureLod(image, (vec2(pixel) + 0.5) * (1.0 / vec2(textureSize(image, 0))), 0.0)

// What this sample's light counts for in the picture.
vec4 pixel_weight(ivec2 pixel) {
#ifdef ATTENUATED
    vec3 through = pixel_of(transmittance, pixel).rgb;
    return sample_weight * vec4(through, max3(through));
#else
    return vec4(sample_weight);
#endif
}

// The picture's alpha, from that of what lies behind the transmittance.
float attenuated_alpha(vec4 weight, float alpha) { return sample_weight - weight.a * (1.0 - alpha); }

// The share of the light from behind that the last surface read lets through.
vec3 transmitted = vec3(0.0);

Surface surface_from(ivec2 pixel, vec3 position, vec3 to_eye, float depth_m, float roughness) {
    vec4 base = pixel_of(g_base, pixel), normals = pixel_of(g_normals, pixel);
#ifdef SINGLE_SCATTERING
    single_scattering = unpack_extras(pixel_of(g_extras, pixel)).single_scattering;
#endif
#ifdef SPECULAR_TARGET
    vec4 specular = pixel_of(g_specular, pixel);
#else
    vec4 specular = vec4(1.0, 1.0, 1.0, 0.04);
#endif
    Surface s = make_surface(position, from_octahedral(normals.xy), from_octahedral(normals.zw), to_eye, base.rgb, base.a, roughness, specular);
    s.depth_m = depth_m;
#if defined(LAYER) && defined(CLEAR_LAYERS)
    // What would have been scattered goes through.
    vec2 glass = pixel_of(g_depth, pixel).gb;
    transmitted = s.diffuse_albedo * glass.x;
    s.diffuse_albedo -= transmitted;
    // A solid's two faces together give it its colour.
    if (glass.y != 0.0) transmitted *= inversesqrt(max(base.rgb, 1e-6));
#endif
#ifdef LOBES
    s = under_lobes(s, unpack_extras(pixel_of(g_extras, pixel)));
    transmitted *= lobes.left;
#endif
    return s;
}

Surface surface_at(ivec2 pixel, float depth_m, float roughness) {
    return surface_from(pixel, position_at(gl_FragCoord.xy, depth_m), -normalize(ray_direction(gl_FragCoord.xy)), depth_m, roughness);
}

Baked baked_at(ivec2 pixel) {
#ifdef BAKED_TARGET
    return unpack_baked(pixel_of(g_baked, pixel));
#else
    return UNBAKED;
#endif
}

int receiver_class(vec4 finish) { return int(finish.a * 65535.0 + 0.5); }

// A unit vector, and a number from 0 to 1.
vec3 sample_noise() {
    vec2 seed = gl_FragCoord.xy + noise_corner;
    vec2 random = fract(vec2(pixel_noise(seed), dot(seed, vec2(0.7548777, 0.5698403))) + noise_shift);
    return vec3(cos(2.0 * PI * random.x), sin(2.0 * PI * random.x), random.y);
}
