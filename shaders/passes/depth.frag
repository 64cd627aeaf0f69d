// Depth only. A see-through caster fills a share of the texels, which the shadow filter averages.
#ifdef HOLES
#include "lib/material.glsl"
#endif

void main() {
#ifdef HOLES
    // Surfaces at different distances get different patterns, so that their shadows add up.
    float threshold = pixel_noise(gl_FragCoord.xy);
    vec3 face = safe_normalize(cross(safe_normalize(dFdx(v_offset)), safe_normalize(dFdy(v_offset))));
    float layer = floor(abs(dot(face, v_offset)) * 3.7 + 0.31);
    if (base_color_and_coverage().a <= fract(threshold * (1.0 + mod(layer, 3.0)) + layer * 0.618034)) discard;
#endif
}
