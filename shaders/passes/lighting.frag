// Shades the G-buffer with one batch of lights, and adds the result to the picture.
#include "lib/light_sets.glsl"
#if !defined(LOBES) && !defined(CHEATS) && !defined(CEL)
#define LATE_MATERIAL
#endif
#include "lib/gbuffer.glsl"
#include "lib/shading.glsl"

uniform usampler2D tile_lights, links;
// From pixels to the coordinates of `tile_lights`.
uniform vec2 tile_scale;
// With UNSHADOWED: the share of these lights that reaches each pixel, as rays have found it. Alpha is the share of
// their highlights, or NONE if it is the same.
uniform sampler2D traced_visibility;
// The first batch also adds emission, and the picture's alpha.
uniform bool first_batch;
// A bit for each lamp: those that each kind of baked light holds, and those whose shadow is each channel of a mask.
uniform uvec4 baked_lamps[2], masked_lamps[4];
// The sun that has the first channel to itself, or NONE.
uniform int masked_sun;
// Where there is no surface.
uniform float background_alpha;
// A light that takes part in only some of the samples counts for more in those.
uniform vec4 light_weights[BATCH_LIGHTS / 4];
out vec4 out_color;

#ifndef SHOWN_LIGHT
#define SHOWN_LIGHT reflected_light
#endif

#ifdef LATE_MATERIAL
// Working out a material costs as much as two lamps, so it waits until the light of one arrives. Until then only the
// surface's shape is used, and the compiler drops the rest of `surface_at`.
bool has_material = false;
Surface whole;
float pixel_roughness;

Surface with_material(Surface s) {
    if (!has_material) whole = surface_at(ivec2(gl_FragCoord.xy), s.depth_m, pixel_roughness);
    has_material = true;
    whole.normal = s.normal;
    return whole;
}
#endif

vec3 no_light(int i, Surface s, vec3 noise) { return vec3(0.0); }

vec3 counted_light(int i, Surface s, vec3 noise) { return vec3(arrival(i, s.position, s.normal).irradiance > 0.0); }

#ifndef UNSHADOWED
// A colour for each of a sun's maps, and darker in its shadow.
vec3 cascade_color(int i, Surface s, vec3 noise) {
    if (lights[i].kind != SUN || shadows[i].faces == 0.0) return vec3(0.0);
    vec2 at = vec4(s.position, 1.0) * mat2x4(shadows[i].frame[0], shadows[i].frame[1]);
    int finer = 0;
    for (int level = 0; level < int(shadows[i].levels); level++)
        finer += int(unpack_map(maps[int(shadows[i].first_map) + level]).texels_per_unit > finest_map(i, 0, at, 0.0, noise.z).texels_per_unit);
    return numbered_color(finer) * (0.35 + 0.65 * shadowing(i, s, noise) * saturate(dot(s.normal, lights[i].z)));
}
#endif

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    uvec4 mask = textureLod(tile_lights, gl_FragCoord.xy * tile_scale, 0.0);
    if (!first_batch && mask == uvec4(0u)) discard;
    float depth_m = pixel_of(g_depth, pixel).r;
    vec4 weight = pixel_weight(pixel), finish = pixel_of(g_finish, pixel);
#ifdef LAYER
    // The transmittance keeps count of what the layers hide.
    out_color = vec4(0.0);
#else
    out_color = vec4(0.0, 0.0, 0.0, float(first_batch) * attenuated_alpha(weight, depth_m < FAR ? sign(finish.b) : background_alpha));
#endif
    if (depth_m >= FAR) return;

#ifdef CLEAR_LAYERS
    if (finish.b == 0.0) return;
#endif
    Surface s = surface_at(pixel, depth_m, finish.r);
#ifdef LATE_MATERIAL
    pixel_roughness = finish.r;
#endif
#ifdef LINKS
    mask &= texelFetch(links, ivec2(0, receiver_class(finish)), 0);
    s.takes_shadows = texelFetch(links, ivec2(1, receiver_class(finish)), 0).x != 0u;
#endif
#ifdef BAKED_TARGET
    Baked baked = baked_at(pixel);
    mask &= baked.kind == BAKED_POOLS ? ~baked_lamps[1] : baked.kind == BAKED_LAMPS ? ~baked_lamps[0] : ~uvec4(0u);
    bool takes_shadows = s.takes_shadows;
#if !defined(CEL) && !defined(CHEATS)
    // Where thin walls meet, a shadow map's bias lets a line of sun through. A mask of 0 says that none comes near.
    if (masked_sun != NONE && baked.has_mask && baked.shadow_mask.r == 0.0 && dot(s.face, lights[max(masked_sun, 0)].z) > 0.0)
        mask &= ~light_bit(masked_sun);
#endif
#endif
    vec3 color = vec3(0.0), noise = sample_noise();
#ifdef UNSHADOWED
    vec4 visible = texelFetch(traced_visibility, pixel, 0);
    vec3 gloss_visible = visible.a == NONE ? visible.rgb : (visible.rgb + 1e-3) * (visible.a / (dot(visible.rgb, LUMINANCE) + 1e-3));
    if (visible.rgb + gloss_visible == vec3(0.0)) mask = uvec4(0u);
#endif
    while (mask != uvec4(0u)) {
        int i;
        if (take_light(mask, i)) {
            float share = light_weights[i >> 2][i & 3];
#ifdef SHADOW_MASK
            vec4 channel = vec4(uvec4(masked_lamps[0][i >> 5], masked_lamps[1][i >> 5], masked_lamps[2][i >> 5], masked_lamps[3][i >> 5]) >> (i & 31) & 1u);
            bool masked = baked.has_mask && channel != vec4(0.0);
            // Clear of its baked shadows, a wide sun's map still adds those of what moves.
            s.takes_shadows = takes_shadows && (!masked || (i == masked_sun && baked.shadow_mask.r > 0.98));
            if (masked) share *= dot(channel, baked.shadow_mask);
#endif
            vec3 own = SHOWN_LIGHT(i, s, noise);
#ifdef UNSHADOWED
            own = (own - reflected_gloss) * visible.rgb + reflected_gloss * gloss_visible;
#endif
            color += own * share;
        }
    }
#if defined(BAKED_TARGET) && !defined(IRRADIANCE) && !defined(SHOW_PART)
    // Several lamps, and lamps of any size, stand behind that one direction, so the highlight is never sharp.
    if (first_batch && baked.lamp_share > 0.0) {
        s = with_material(s);
        color += baked.light * (PI * baked.lamp_share) * specular_brdf(s, baked.towards_lamps, sqrt(max(0.01 - square(s.alpha), 0.0)));
    }
#endif
#ifdef ADDS_EMISSION
    if (first_batch) color += pixel_of(g_emission, pixel).rgb;
#endif
    out_color.rgb = color * weight.rgb * finish.b;
}
