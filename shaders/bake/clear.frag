// For each pair of points, whether nothing is between them.
#include "bake/trace.glsl"

uniform sampler2D rays;
out vec4 out_clear;

void main() {
    int job = job_number();
    out_clear = vec4(is_clear(entry(rays, 2 * job).xyz, entry(rays, 2 * job + 1).xyz));
}
