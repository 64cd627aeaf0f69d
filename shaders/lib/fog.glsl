// The air along a pixel's ray, from the last layer that the transmittance holds to the surface in the G-buffer.
// Light is scattered once. The defines MEDIA and DENSITY_GRIDS add the insides of meshes to the fog.
#include "lib/gbuffer.glsl"
#include "lib/media_boxes.glsl"
#include "lib/stretches.glsl"

uniform int fog_steps;
// The sums of media.frag.
uniform sampler2D media_extinction, media_albedo, media_glow;
// A mirror's picture has only the air in front of the mirror.
uniform vec4 clip_plane;

#ifdef DENSITY_GRIDS
// As a few even stretches.
void add_density_grid(int k) {
    Chord whole = chord_in(k, ray.origin, ray.direction, ray.to_m);
    whole.enters = max(whole.enters, ray.from_m);
    if (media_boxes[k].grid == NONE || media_boxes[k].seen == 0.0 || whole.leaves <= whole.enters) return;
    for (int j = 0; j < GRID_STRETCHES; j++) {
        vec2 ends_m = mix(vec2(whole.enters), vec2(whole.leaves), (j + vec2(0.0, 1.0)) / GRID_STRETCHES);
        float density_per_m = mean_density(k, Chord(whole.from, whole.along, ends_m.x, ends_m.y), 6, sample_noise().z);
        add_stretch(Stretch(ends_m.x, ends_m.y, density_per_m, 0.0, media_boxes[k].albedo, media_boxes[k].glow, media_boxes[k].anisotropy));
    }
}
#endif

// Fills `ray` and `stretches`. A layer has no air in front of it where it has no surface.
void find_air(ivec2 pixel) {
    float depth_m = texelFetch(g_depth, pixel, 0).r;
    vec3 direction = ray_direction(gl_FragCoord.xy);
    float slant = length(direction), from_m = max(texelFetch(transmittance, pixel, 0).a, 0.0) * slant;
    ray = Ray(position_at(gl_FragCoord.xy, 0.0), direction / slant, from_m, min(depth_m * slant, FARTHEST_M), vec3(0.0));
    float approach = dot(clip_plane.xyz, ray.direction);
    if (approach > 0.0) ray.from_m = max(ray.from_m, -dot(clip_plane, vec4(ray.origin, 1.0)) / approach);
#ifdef LAYER
    if (depth_m >= FAR) ray.to_m = 0.0;
#endif
    if (ray.to_m <= ray.from_m) {
        ray.to_m = ray.from_m;
        return;
    }
    add_fog();
#ifdef MEDIA
    // Rounding leaves a little of what was entered and left. And a mesh that was never left is not closed.
    vec4 extinction = texelFetch(media_extinction, pixel, 0);
    extinction *= step(1e-4, extinction) * float(depth_m < FAR);
    ray.absorption = extinction.rgb;
    vec4 albedo = texelFetch(media_albedo, pixel, 0) / extinction.a, glow = texelFetch(media_glow, pixel, 0) / extinction.a;
    add_stretch(Stretch(ray.from_m, ray.to_m, extinction.a, 0.0, max(albedo.rgb, 0.0), max(glow.rgb, 0.0), clamp(glow.a, -0.95, 0.95)));
#endif
#ifdef DENSITY_GRIDS
    for (int k = 0; k < media_box_count; k++) add_density_grid(k);
#endif
}
