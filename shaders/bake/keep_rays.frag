// Keeps one pass's rays, and adds up what they find that no lamp changes.
#include "bake/kept_rays.glsl"
#include "raytrace/incoming.glsl"

uniform float occlusion_radius_m, crevice_m;

// The light of glowing meshes, and its tilt; the tilt of the rays themselves. Alpha is the weight of the rays that go
// far; of those that hit the back of something; and over their length.
layout(location = 0) out vec4 out_glow;
layout(location = 1) out vec4 out_glow_tilt;
layout(location = 2) out vec4 out_spread;
// The weight of all rays, of those that hit, of those that hit a surfel, and of those that no crevice holds.
layout(location = 3) out vec4 out_weights;
// The brightness of what glows, over its distance.
layout(location = 4) out vec4 out_glow_nearness;
// An integer target is never blended.
layout(location = 5) out uvec4 out_ray;

void main() {
    ivec2 texel = ivec2(gl_FragCoord.xy);
    Incoming light = incoming(texel);
    vec3 normal = texelFetch(sensor_normal, texel, 0).xyz, tilted = tilt(light.direction, normal);
    bool hit = light.distance_m < FAR;
    float min_distance_m = texelFetch(sensor_place, texel, 0).w / 8.0, from_behind = float(texelFetch(hit_normal, texel, 0).a < 0.0);
    out_glow = vec4(light.glow + light.sampled_glow, light.weight * float(light.distance_m > occlusion_radius_m));
    out_glow_tilt = vec4(tilted * dot(light.glow, LUMINANCE) + tilt(light.glow_direction, normal) * dot(light.sampled_glow, LUMINANCE), light.weight * from_behind);
    out_spread = vec4(tilted * light.weight, light.weight / (light.distance_m + min_distance_m + 1e-20));
    out_weights = light.weight * vec4(1.0, hit, light.found, light.distance_m > crevice_m);
    out_glow_nearness = vec4(dot(light.glow, LUMINANCE) / (light.distance_m + min_distance_m + 1e-20));
#ifdef GLOW_POINTS
    out_glow_nearness += dot(light.sampled_glow, LUMINANCE) / (length(texelFetch(glow_direction, texel, 0).xyz) + min_distance_m + 1e-20);
#endif
    vec4 weight = texelFetch(ray_weight, texel, 0);
    int surfel = !hit ? THE_SKY : has_surfels ? texelFetch(hit_surfel, texel, 0).x : NONE;
    out_ray = pack_ray(KeptRay(surfel, safe_normalize(light.direction + 1e-12), texelFetch(hit_tint, texel, 0).rgb * (weight.x * weight.w)));
}
