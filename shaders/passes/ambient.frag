// Adds all the light that does not come straight from lamps.
#include "lib/ambient.glsl"
#include "lib/gbuffer.glsl"

uniform sampler2D openness;
uniform vec3 cel_ambient_tint;
uniform float occlusion_strength;
out vec4 out_color;

#ifdef OCCLUSION
// The mean over the 4x4 pixels around this one that show the same surface.
float contact_openness(ivec2 pixel, float depth_m) {
    vec2 size = vec2(textureSize(g_depth, 0));
    vec4 sums = vec4(0.0), counts = vec4(0.0);
    for (int k = 0; k < 4; k++) {
        vec2 uv = (vec2(pixel) + 2.0 * vec2(k & 1, k >> 1)) / size;
        vec4 open = textureGather(openness, uv);
        vec4 alike = step(abs(textureGather(g_depth, uv) - depth_m), vec4(0.03 * abs(depth_m))) * sign(open);
        sums += alike * open;
        counts += alike;
    }
    return mix(1.0, dot(sums, vec4(1.0)) / max(dot(counts, vec4(1.0)), 1.0), occlusion_strength);
}
#endif

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float depth_m = pixel_of(g_depth, pixel).r, contact = 1.0;
    if (depth_m >= FAR) discard;
    vec4 finish = pixel_of(g_finish, pixel);
    Baked baked = baked_at(pixel);
    vec2 factors = vec2(1.0);
#if defined(EXTRAS_TARGET) && !defined(IRRADIANCE)
    factors = unpack_extras(pixel_of(g_extras, pixel)).world_factors;
#endif
#ifdef OCCLUSION
    if (baked.kind == NOT_BAKED) contact = contact_openness(pixel, depth_m);
#endif
#ifdef SHOW_PROBES
    // As if all were mirrors.
    finish.r = 0.0;
#endif
    Surface s = surface_at(pixel, depth_m, finish.r);
    Indirect grid = Indirect(vec4(0.0), mat3x4(0.0));
    if (baked.kind == NOT_BAKED) grid = grid_light(s);
    Ambient light = ambient_light(s, grid, baked, factors, receiver_class(finish));
#ifdef CEL
    light.diffuse *= cel_ambient_tint;
#endif
    // What hides the sky is lit too, so the whiter a hollow is, the less it darkens.
    vec3 open = min(vec3(finish.g), contact / (1.0 - min(s.diffuse_albedo + s.specular_albedo, 0.999) * (1.0 - contact)));
    vec3 color = (s.diffuse_albedo * light.diffuse + s.specular_albedo * light.specular) * open;
#ifdef SHEEN
    color += lobes.sheen_albedo * light.diffuse * open;
#endif
#ifdef COAT
    if (lobes.coat.specular_albedo.g > 0.0)
        color += lobes.coat.specular_albedo * ambient_light(lobes.coat, grid, baked, factors, receiver_class(finish)).specular * open;
#endif
#ifdef FOLIAGE
    // Lightmaps hold only the front's light.
    if (lobes.back.diffuse_albedo != vec3(0.0))
        color += lobes.back.diffuse_albedo * ambient_light(lobes.back, grid_light(lobes.back), UNBAKED, factors, receiver_class(finish)).diffuse;
#endif
#if defined(IRRADIANCE)
    color = PI * light.diffuse;
#elif defined(SHOW_PROBES)
    color = light.tag * (0.4 + 0.6 * s.n_dot_v);
#elif defined(SHOW_LIGHTMAP_DENSITY)
    color = (baked.kind != NOT_BAKED ? baked.light : vec3(0.1)) * (0.4 + 0.6 * s.n_dot_v);
#endif
    out_color = vec4(color * pixel_weight(pixel).rgb * finish.b, 0.0);
}
