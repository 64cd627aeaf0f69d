// Depth only, of what is opaque. With VEIL: what a see-through caster lets through, and its depth.
#ifdef HOLES
#include "lib/material.glsl"
#endif

#ifdef VEIL
out vec4 out_veil;
#endif

void main() {
#if defined(VEIL)
    float coverage = base_color_and_coverage().a * stopping();
    if (coverage < FAINT || coverage > 1.0 - FAINT) discard;
    out_veil = vec4(vec3(1.0 - coverage), gl_FragCoord.z);
#elif defined(HOLES)
    if (base_color_and_coverage().a * stopping() <= 1.0 - FAINT) discard;
#endif
}
