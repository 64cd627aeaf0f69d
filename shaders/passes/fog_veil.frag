// The veil, dimmed by the air up to the next surface.
#include "lib/fog.glsl"

out vec4 out_veil;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    find_air(pixel);
    out_veil = texelFetch(veil, pixel, 0) * vec4(transmittance(ray.to_m), 1.0);
}
