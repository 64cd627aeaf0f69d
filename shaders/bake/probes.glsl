// Where the probes of a grid are, and in which directions they look.
#include "bake/job.glsl"

uniform mat4 world_from_cells;
uniform ivec3 samples;
uniform int first_probe;

vec3 probe_position(int job) {
    int i = first_probe + job;
    return (world_from_cells * vec4(i % samples.x, i / samples.x % samples.y, i / (samples.x * samples.y), 1.0)).xyz;
}

// Point `i` of `count` on a Fibonacci spiral.
vec3 on_sphere(int i, int count) {
    float height = 1.0 - (2.0 * i + 1.0) / count, turn = GOLDEN_ANGLE * i;
    return vec3(cos(turn), 0.0, sin(turn)) * sqrt(1.0 - height * height) + vec3(0.0, height, 0.0);
}
