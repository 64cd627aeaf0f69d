// Adds the background, and all the light that does not come straight from lamps.
#include "lib/gbuffer.glsl"
#include "lib/panorama.glsl"
#include "lib/volumes.glsl"
#include "lib/world.glsl"

uniform sampler2D g_world, background_panorama, openness;
// It multiplies the panorama, if that is shown.
uniform vec3 background_color;
uniform float background_blur, floor_light, occlusion_strength;
// The surfaces' light takes part in only some of the samples, and counts for more in those.
uniform float surface_weight;
out vec4 out_color;

vec3 background(vec3 direction) {
#if defined(SHARP_BACKGROUND)
    return background_color * textureLod(background_panorama, panorama_uv(panorama_from_world * direction), 0.0).rgb;
#elif defined(BLURRED_BACKGROUND)
    return background_color * blurred(world_blurs, 0.0, panorama_from_world * direction, background_blur);
#else
    return background_color;
#endif
}

#ifdef OCCLUSION
// The mean over the 4x4 pixels around this one that show the same surface.
float contact_openness(ivec2 pixel, float depth_m) {
    vec2 size = vec2(textureSize(g_depth, 0));
    vec4 sums = vec4(0.0), counts = vec4(0.0);
    for (int k = 0; k < 4; k++) {
        vec2 uv = (vec2(pixel) + 2.0 * vec2(k & 1, k >> 1)) / size;
        vec4 alike = step(abs(textureGather(g_depth, uv) - depth_m), vec4(0.03 * abs(depth_m)));
        sums += alike * textureGather(openness, uv);
        counts += alike;
    }
    return mix(1.0, dot(sums, vec4(1.0)) / max(dot(counts, vec4(1.0)), 1.0), occlusion_strength);
}
#endif

// The middle of the lobe, which leaves the mirror direction for the normal as roughness grows (Lagarde and de Rousiers 2014).
vec3 lobe_direction(Surface s) {
    vec3 mirror = reflect(-s.to_eye, s.normal);
    return normalize(mix(s.normal, mirror, (1.0 - s.alpha) * (sqrt(1.0 - s.alpha) + s.alpha)));
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float depth_m = texelFetch(g_depth, pixel, 0).r;
    vec3 weight = pixel_weight(pixel).rgb;
    if (depth_m >= NOTHING) {
        out_color = vec4(background(normalize(ray_direction(gl_FragCoord.xy))) * weight, 0.0);
        return;
    }
    if (surface_weight == 0.0) discard;
    vec4 finish = texelFetch(g_finish, pixel, 0);
    Surface s = surface_at(pixel, depth_m, finish.r);
    vec3 lobe = lobe_direction(s);
    vec4 around = vec4(0.0, 0.0, 0.0, 1.0), ahead = around;
#ifdef VOLUMES
    Indirect light = indirect_at(s.position, s.face);
    around = towards(light, s.normal);
    // Where the whole world shows above a surface it shows in every direction, which a gradient cannot say.
    ahead = mix(towards(light, lobe), around, smoothstep(0.75, 0.95, around.a));
#endif
    vec2 factors = vec2(1.0);
#if defined(WORLD_TARGET) && !defined(IRRADIANCE)
    factors = texelFetch(g_world, pixel, 0).xy;
#endif
    vec3 diffuse = around.rgb + world_diffuse(s.normal) * (around.a * factors.x);
#ifdef IRRADIANCE
    out_color = vec4(PI * diffuse * weight * (finish.b * surface_weight), 0.0);
#else
    vec3 specular = ahead.rgb + world_reflection(lobe, finish.r) * (ahead.a * factors.x * factors.y);
    vec3 lift = vec3(max(floor_light - dot(diffuse, LUMINANCE), 0.0)), open = vec3(finish.g);
#ifdef OCCLUSION
    // What hides the sky is lit too, so the whiter a hollow is, the less it darkens.
    float contact = contact_openness(pixel, depth_m);
    open = min(open, contact / (1.0 - min(s.diffuse_albedo + s.specular_albedo, 0.999) * (1.0 - contact)));
#endif
    vec3 color = (s.diffuse_albedo * (diffuse + lift) + s.specular_albedo * (specular + lift)) * open;
    out_color = vec4(color * weight * (finish.b * surface_weight), 0.0);
#endif
}
