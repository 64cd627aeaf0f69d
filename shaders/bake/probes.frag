// One ray's worth of a probe's light, as first-order spherical harmonics that are convolved with the cosine.
#include "bake/incoming.glsl"
#include "bake/probes.glsl"

// Red, green, blue, and whether the world shows.
layout(location = 0) out vec4 out_light[4];
// Whether the ray hit something, hit a patch, and hit a face from behind.
layout(location = 4) out vec4 out_counts;
// The gradient that these rays would find in an even light of 1.
layout(location = 5) out vec4 out_lean;

void main() {
    int job = job_number();
    vec2 point = even_point(uint(first_probe + job));
    float height = 1.0 - 2.0 * point.x;
    vec3 position = probe_position(job), direction = vec3(on_disk(vec2(1.0 - height * height, point.y)), height).xzy;
    Incoming light = incoming(position, direction, 0.25 / PI);
    bool hit = light.hit.distance < FAR;
    mat4 sum = outerProduct(vec4(1.0, 2.0 * direction), vec4(light.bounced + light.glow, !hit));
#ifdef GLOWS
    vec3 glow = sought_glow(position, vec3(0.0), uint(first_probe + job) + 0x77u, direction);
    sum += outerProduct(vec4(1.0, 2.0 * direction), vec4(glow, 0.0));
#endif
    for (int channel = 0; channel < 4; channel++) out_light[channel] = sum[channel];
    out_counts = vec4(hit, light.source >= 0, light.hit.from_behind, 0.0);
    out_lean = vec4(0.0, 2.0 * direction);
}
