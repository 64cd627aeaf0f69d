// One ray's worth of the irradiance over pi that comes to each sensor from all but lamps.
#include "bake/incoming.glsl"
#include "bake/sensors.glsl"

uniform float least_distance_m, occlusion_radius_m;
// With LINKS: the patch that was hit; -1 for a surface with none, and -2 for the world.
// Otherwise: its light, and whether there was one.
layout(location = 0) out vec4 out_bounced;
layout(location = 1) out vec4 out_glow_and_hit;
// And one over the ray's length.
layout(location = 2) out vec4 out_world_seen;
// What would be seen with nothing in the way: by this ray, and exactly. The ratio takes out most of the noise.
// The first also says whether nothing is close.
layout(location = 3) out vec4 out_world_open;
layout(location = 4) out vec4 out_world_exact;

void main() {
    int job = job_number();
    Sensor s = sensor_of(job);
    vec2 point = even_point(uint(job));
    float cosine = sqrt(1.0 - point.x);
    Incoming light = incoming(s.position, frame_about(s.normal) * vec3(on_disk(point), cosine), cosine / PI);
    bool hit = light.hit.distance < FAR;
#ifdef LINKS
    out_bounced = vec4(hit ? light.source : -2);
#else
    out_bounced = vec4(light.bounced, light.source >= 0);
#endif
#ifdef GLOWS
    vec3 direction;
    light.glow += sought_glow(s.position, s.normal, uint(job) + 0x77u, direction);
#endif
    out_glow_and_hit = vec4(light.glow, hit);
    out_world_seen = vec4(hit ? vec3(0.0) : light.world, 1.0 / (light.hit.distance + least_distance_m));
    out_world_open = vec4(light.world, light.hit.distance > occlusion_radius_m);
    out_world_exact = vec4(world_diffuse(s.normal), 0.0);
}
