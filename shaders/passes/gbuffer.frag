// Writes a surface into the G-buffer. With LAYER it writes the nearest see-through surface behind those already shaded.
#include "lib/gbuffer_outputs.glsl"
#include "lib/peeling.glsl"

uniform sampler2D transmittance, opaque_depth;

void main() {
    ShadingPoint p = fragment_point(CAMERA_RAY);
    MaterialSample m = evaluate_material(p);
    float depth_m = layer_depth_m(p.at.offset, forward);
#if defined(SHOW_LIGHTING) && !defined(UNLIT)
    m.extras.foliage = vec3(0.5 * max3(m.extras.foliage) / (max3(m.extras.foliage) + max3(m.base) + 1e-9));
    m.base = 0.5 - m.extras.foliage;
    m.metallic = 0.0;
#elif defined(SHOW_LIGHTING)
    m.emission = vec3(0.5);
#endif
#if defined(CLEAR) && defined(CLEAR_LAYERS)
    bool opaque = false;
#else
    m.coverage *= stopping();
    bool opaque = m.coverage > 1.0 - FAINT;
#endif
#if defined(HOLDOUT)
    // An opaque surface that no light is added to, and that leaves the picture transparent.
#if defined(HOLES) && !defined(CLEAR)
    if (m.coverage < 0.5) discard;
#endif
    m.coverage = 0.0;
#elif defined(LAYER)
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 in_front = texelFetch(transmittance, pixel, 0);
    if (m.coverage < FAINT || opaque || max3(in_front.rgb) < FAINT) discard;
    if (!is_behind(depth_m, in_front.a) || depth_m > texelFetch(opaque_depth, pixel, 0).r) discard;
#elif defined(HOLES)
    if (!opaque) discard;
    m.coverage = 1.0;
#endif
#if defined(HOLDOUT_SHADER) && !defined(LAYER)
    if (held_out > 0.999) m.coverage = 0.0;
#endif
#if defined(VOLUMETRIC) && defined(CLEAR_LAYERS)
    // Its faces only mark where the medium starts and ends.
    m.coverage = 0.0;
#endif
    write_gbuffer(p, m, depth_m);
}
