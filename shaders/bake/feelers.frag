// The face that a probe meets close by in one direction, as a plane in cells: its normal and its distance from the probe.
#include "bake/probes.glsl"
#include "bake/trace.glsl"

uniform int feeler_count;
out vec4 out_plane;

void main() {
    vec3 feeler = on_sphere(pass, feeler_count);
    Hit hit = trace(probe_position(job_number()), mat3(world_from_cells) * feeler, 2.5, false);
    vec3 normal = safe_normalize(hit.normal * mat3(world_from_cells));
    out_plane = vec4(normal, hit.distance < FAR ? -dot(normal, feeler) * hit.distance : FAR);
}
