// After a see-through layer is shaded: what it lets through, which multiplies the veil, and its depth.
#include "lib/camera.glsl"

uniform sampler2D g_depth, g_finish;
out vec4 out_veil;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float depth_m = texelFetch(g_depth, pixel, 0).r;
    out_veil = vec4(vec3(depth_m < NOTHING ? 1.0 - texelFetch(g_finish, pixel, 0).b : 1.0), depth_m);
}
