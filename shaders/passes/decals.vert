// For each decal of a run, a rectangle of the picture that holds its box.
#include "lib/tables.glsl"

// For each decal in view: the rectangle's corners, then the decal's number.
uniform sampler2D rectangles;
uniform int first_rectangle;
flat out int v_decal;

void main() {
    int place = 2 * (first_rectangle + gl_InstanceID);
    vec4 corners = entry(rectangles, place);
    v_decal = int(entry(rectangles, place + 1).x);
    gl_Position = vec4(mix(corners.xy, corners.zw, vec2(gl_VertexID & 1, gl_VertexID >> 1)), 0.0, 1.0);
}
