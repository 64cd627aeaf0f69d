// For each ray: the distance and normal of what it hits, and the share of light that this reflects.
#include "bake/trace.glsl"
#include "lib/brdf.glsl"

// An origin and a reach, then a direction.
uniform sampler2D rays;
layout(location = 0) out vec4 out_hit;
// Alpha is twice the class, and one more from behind.
layout(location = 1) out vec4 out_albedo_and_class;

void main() {
    int job = job_number();
    vec4 start = entry(rays, 2 * job);
    Hit hit = trace(start.xyz, entry(rays, 2 * job + 1).xyz, start.w, false);
    out_hit = vec4(hit.normal, hit.distance);
    // A bounce spreads all that a surface reflects evenly. At 45 degrees, its gloss is about its mean.
    vec4 finish = entry(finishes, 5 * hit.spot.part + 2);
    vec3 up = vec3(0.0, 0.0, 1.0), base = min(base_color_at(hit.spot).rgb, 1.0);
    Surface s = make_surface(up, up, up, vec3(0.707, 0.0, 0.707), base, finish.x, finish.y, vec4(1.0, 1.0, 1.0, max(finish.z, 0.0)));
    out_albedo_and_class = vec4(min(s.diffuse_albedo + s.specular_albedo, 1.0) * step(0.0, finish.z), 2 * class_of(hit.spot.part) + int(hit.from_behind));
}
