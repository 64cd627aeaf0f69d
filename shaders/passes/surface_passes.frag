// The nearest surface's base colour, normal, depth and object. A surface counts where it covers at least half.
// With PEELED, it is the nearest of any coverage behind the last layer, and has its coverage in the object's place.
#include "lib/material.glsl"
#include "lib/peeling.glsl"

layout(location = 0) out vec4 out_albedo_and_id;
layout(location = 1) out vec4 out_normal_and_depth;

uniform float object_id;
uniform sampler2D last_layer;

void main() {
    ShadingPoint p = fragment_point(CAMERA_RAY);
    MaterialSample m = evaluate_material(p);
#ifdef VOLUMETRIC
    // Its faces only mark where the medium starts and ends.
    m.coverage = 0.0;
#endif
    float depth_m = dot(p.at.offset, forward);
#ifdef PEELED
    if (m.coverage < FAINT || !is_behind(depth_m, texelFetch(last_layer, ivec2(gl_FragCoord.xy), 0).a)) discard;
    float alpha = m.coverage;
#else
    if (m.coverage < 0.5) discard;
    float alpha = object_id;
#endif
#ifdef UNLIT
    out_albedo_and_id = vec4(m.emission, alpha);
#else
    out_albedo_and_id = vec4(m.base + m.extras.foliage, alpha);
#endif
    out_normal_and_depth = vec4(p.normal, depth_m);
}
