// Positions are taken relative to the eye before they are projected, which keeps precision far from the origin.
uniform vec3 eye;
uniform mat4 clip_from_offset;

in vec3 a_position;
in vec4 a_row0, a_row1, a_row2;
#ifndef POSITION_ONLY
out vec3 v_offset;
#endif
#ifdef HAS_NORMAL
in vec3 a_normal;
out vec3 v_normal;
#endif
#ifdef HAS_TANGENT
in vec4 a_tangent;
out vec4 v_tangent;
#endif
#ifdef HAS_COLOR
in vec4 a_color;
out vec4 v_color;
#endif
#ifdef HAS_LIGHT
in vec4 a_light;
out vec4 v_light;
#endif
#ifdef UV_SETS
in vec2 UV_ATTRIBUTES;
out vec2 v_uv[UV_SETS];
#endif

#ifdef MEDIUM
uniform vec3 half_size;
flat out float v_thickness_m;
#endif

#ifdef SWAYS
// Its direction in XZ, and its phase.
uniform vec3 wind;
uniform float sway;

// Never more than `sway` times the height, which is the room that items.py leaves.
vec3 lean(vec3 foot, float height_m) {
    // Gusts travel along the wind, and neighbours are a little out of step.
    float phase = wind.z - 0.35 * dot(foot.xz, wind.xy) + sin(dot(foot.xz, vec2(1.7, 2.3)));
    float push = 0.4 + 0.4 * sin(phase) + 0.2 * sin(2.3 * phase);
    return vec3(wind.x, 0.0, wind.y) * (push * sway * height_m * height_m / (height_m + 0.5));
}
#endif

// The opaque pass and the layers in front of it must agree on a surface's depth.
invariant gl_Position;

void main() {
    // Vectors multiply from the left, because the rows are stored as columns.
    mat3 rows = mat3(a_row0.xyz, a_row1.xyz, a_row2.xyz);
    vec3 offset = a_position * rows + (vec3(a_row0.w, a_row1.w, a_row2.w) - eye);
#ifdef SWAYS
    offset += lean(vec3(a_row0.w, a_row1.w, a_row2.w), max(dot(a_position, a_row1.xyz), 0.0));
#endif
    gl_Position = clip_from_offset * vec4(offset, 1.0);
#ifndef POSITION_ONLY
    v_offset = offset;
#endif
#ifdef HAS_NORMAL
    mat3 cofactors = mat3(cross(rows[1], rows[2]), cross(rows[2], rows[0]), cross(rows[0], rows[1]));
    float handedness = dot(cofactors[0], rows[0]) < 0.0 ? -1.0 : 1.0;
    vec3 normal = a_normal * cofactors;
    v_normal = normal * (handedness * inversesqrt(max(dot(normal, normal), 1e-36)));
#endif
#ifdef HAS_TANGENT
    v_tangent = vec4(a_tangent.xyz * rows, a_tangent.w * handedness);
#endif
#ifdef HAS_COLOR
    v_color = a_color;
#endif
#ifdef HAS_LIGHT
    v_light = a_light;
#endif
#ifdef MEDIUM
    vec3 sides_m = 2.0 * half_size * sqrt(rows[0] * rows[0] + rows[1] * rows[1] + rows[2] * rows[2]);
    v_thickness_m = min(sides_m.x, min(sides_m.y, sides_m.z));
#endif
#ifdef UV_SETS
    v_uv = vec2[](UV_ATTRIBUTES);
#endif
}
