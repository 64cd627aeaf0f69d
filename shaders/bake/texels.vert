// Draws triangles where they lie in a lightmap.
uniform vec2 shift_px;
uniform float side_px;
in vec2 a_texel;
in vec4 a_place;
in vec3 a_normal;
out vec4 v_place;
out vec3 v_normal;

void main() {
    gl_Position = vec4((a_texel - shift_px) * (2.0 / side_px) - 1.0, 0.0, 1.0);
    v_place = a_place;
    v_normal = a_normal;
}
