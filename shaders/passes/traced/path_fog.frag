// For each of a list of rays: how much the fog on it hides, and one point where it scatters, with the albedo there.
#include "lib/stretches.glsl"
#include "raytrace/random.glsl"

// The origin, and how far that is from the camera; and the direction and the length.
uniform sampler2D path_starts, path_ways;

layout(location = 0) out vec4 out_point;
layout(location = 1) out vec4 out_albedo;

void main() {
    ivec2 texel = ivec2(gl_FragCoord.xy);
    vec4 start = texelFetch(path_starts, texel, 0), way = texelFetch(path_ways, texel, 0);
    // Fog starts and ends at distances from the camera, so the ray is drawn back by the way that it has come.
    ray = Ray(start.xyz - way.xyz * start.w, way.xyz, start.w, min(start.w + way.w, FARTHEST_M), vec3(0.0));
    add_fog();
    out_point = vec4(start.xyz, 1.0 - air_transmittance(ray.to_m).x);
    vec3 albedo = vec3(0.0), share;
    Reservoir points = Reservoir(0.0, unit(scrambled(uint(texel.x + (texel.y << 12)) ^ scrambled(uint(seed)))));
    float chance = unit(scrambled(floatBitsToUint(points.chance)));
    for (int k = 0; k < stretch_count; k++) {
        vec3 point = scattering_point(stretches[k], chance, share);
        if (!update(points, share.x)) continue;
        out_point.xyz = point;
        albedo = stretches[k].albedo;
    }
    out_albedo = vec4(albedo, 0.0);
}
