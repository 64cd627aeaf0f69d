// Equirectangular pictures, laid out as scene/world.py says.
#include "lib/math.glsl"

vec2 panorama_uv(vec3 direction) {
    return vec2(0.5 + atan(direction.z, direction.x + 1e-20) / (2.0 * PI), atan(length(direction.xz), direction.y) / PI);
}
