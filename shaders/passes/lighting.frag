// Shades the G-buffer with one batch of lights, and adds the result to the picture.
#include "lib/camera.glsl"
#include "lib/shading.glsl"

uniform sampler2D g_depth, g_base, g_normals, g_finish, g_specular, g_emission, veil;
uniform usampler2D tile_lights, links;
// The first batch also adds what does not come from lamps.
uniform bool first_batch;
uniform vec3 world_color;
// What shows where there is no surface, premultiplied.
uniform vec4 background;
uniform float sample_weight;
// A light that takes part in only some of the samples counts for more in those.
uniform vec4 light_weights[BATCH_LIGHTS / 4];
// Moves the noise on for each sample, and the picture's corner when only a part of it is rendered.
uniform vec2 noise_shift, noise_corner;
out vec4 out_color;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    uvec4 mask = texelFetch(tile_lights, pixel / TILE_PX, 0);
    if (!first_batch && mask == uvec4(0u)) discard;
    float depth_m = texelFetch(g_depth, pixel, 0).r;
    vec4 weight = vec4(sample_weight);
#ifdef VEILED
    vec3 through = texelFetch(veil, pixel, 0).rgb;
    weight *= vec4(through, max3(through));
#endif
    out_color = first_batch ? background * weight : vec4(0.0);
    if (depth_m >= NOTHING) return;

    vec4 base = texelFetch(g_base, pixel, 0), normals = texelFetch(g_normals, pixel, 0);
    vec4 finish = texelFetch(g_finish, pixel, 0);
#ifdef SPECULAR_TARGET
    vec4 specular = texelFetch(g_specular, pixel, 0);
#else
    vec4 specular = vec4(1.0, 1.0, 1.0, 0.04);
#endif
    Surface s = make_surface(position_at(gl_FragCoord.xy, depth_m), from_octahedral(normals.xy), from_octahedral(normals.zw),
                             -normalize(ray_direction(gl_FragCoord.xy)), base.rgb, base.a, finish.r, specular);
    s.depth_m = depth_m;
    s.takes_shadows = true;
#ifdef LINKS
    int receiver_class = int(finish.a * 65535.0 + 0.5);
    mask &= texelFetch(links, ivec2(0, receiver_class), 0);
    s.takes_shadows = texelFetch(links, ivec2(1, receiver_class), 0).x != 0u;
#endif
    vec3 color = vec3(0.0);
#ifndef IRRADIANCE
    if (first_batch) {
        color = world_color * finish.g * (s.diffuse_albedo + s.specular_albedo);
#ifdef EMISSION_TARGET
        color += texelFetch(g_emission, pixel, 0).rgb;
#endif
    }
#endif

    vec2 seed = gl_FragCoord.xy + noise_corner;
    vec2 random = fract(vec2(pixel_noise(seed), dot(seed, vec2(0.7548777, 0.5698403))) + noise_shift);
    vec3 noise = vec3(cos(2.0 * PI * random.x), sin(2.0 * PI * random.x), random.y);
    // The counters are the same for all pixels, which lets the driver read each light once rather than per pixel.
    for (int group = 0; group < light_count; group += 8) {
        uint bits = (mask[group >> 5] >> (group & 31)) & 255u;
        if (bits == 0u) continue;
        for (int k = 0; k < min(8, light_count - group); k++) {
            int i = group + k;
            if ((bits >> k & 1u) != 0u) color += reflected_light(i, s, noise) * light_weights[i >> 2][i & 3];
        }
    }
    out_color = vec4(color, float(first_batch)) * weight * finish.b;
}
