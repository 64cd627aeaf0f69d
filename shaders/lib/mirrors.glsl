// Planar reflections. passes/mirrors.py draws the scene as each plane mirrors it, in line with the picture.
#include "lib/camera.glsl"
#include "lib/math.glsl"
#include "layouts/mirror"

// Where they start in the records.
uniform int mirror_planes;
// Alpha is one over the depth of what is seen.
uniform sampler2DArray mirror_pictures;
uniform int mirror_count;

// The light, multiplied by its share, which is in alpha.
vec4 mirrored(vec3 position, vec3 normal, vec3 face, float alpha, float depth_m) {
    vec4 sum = vec4(0.0);
    vec2 size = vec2(textureSize(mirror_pictures, 0).xy);
    for (int m = 0; m < mirror_count; m++) {
        Mirror plane = read_mirror(mirror_planes, m);
        vec3 local = vec4(position, 1.0) * plane.box_from_world;
        // The picture is no wider than the view, which a rough lobe is.
        float share = step(max3(abs(local)), 1.002) * smoothstep(0.9, 0.98, dot(face, plane.normal)) * (1.0 - smoothstep(0.2, 0.45, alpha));
        if ((share *= 1.0 - sum.a) > 0.0) {
            vec3 uv = vec3(gl_FragCoord.xy / size, m);
            mat2x3 steps = mat2x3(ray_origins[0] + ray_directions[0] * depth_m, ray_origins[1] + ray_directions[1] * depth_m);
            // A radian at the surface, in pixels. What touches the mirror is sharp, and what is far from it is blurred.
            float radian_px = depth_m / length(steps[0]);
            float nearness = textureLod(mirror_pictures, uv, log2(1.0 + 0.5 * alpha * radian_px)).a;
            radian_px *= saturate(1.0 - depth_m * nearness);
            uv.xy += 2.0 * radian_px * ((normal - plane.normal) * steps) / length(steps[0]) / size;
            // The lobe is as long as that, and narrower across by the cosine of the view.
            vec2 along = plane.normal * steps;
            float cosine = abs(dot(normalize(ray_direction(gl_FragCoord.xy)), plane.normal)), length_px = 2.0 * alpha * radian_px;
            along *= inversesqrt(dot(along, along) + 1e-20) * length_px * sqrt(max(1.0 - cosine * cosine, 0.0)) / size;
            vec3 light = vec3(0.0);
            for (int k = -3; k <= 3; k++) {
                float level = log2(max(length_px * max(cosine, 0.3) * (1.0 + 0.25 * k * k), 1.0));
                light += textureLod(mirror_pictures, uv + vec3(along * (k * (0.32 + 0.04 * k * k)), 0.0), level).rgb / 7.0;
            }
            sum += vec4(light * plane.strength, 1.0) * share;
        }
    }
    return sum;
}
