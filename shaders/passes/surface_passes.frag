// The nearest surface's base colour, normal, depth and object. A surface counts where it covers at least half.
#include "lib/material.glsl"

#ifdef HAS_NORMAL
in vec3 v_normal;
#endif

layout(location = 0) out vec4 out_albedo_and_id;
layout(location = 1) out vec4 out_normal_and_depth;

uniform vec3 forward;
uniform float object_id;

void main() {
    vec4 base = base_color_and_coverage();
#ifdef NO_FACES
    vec3 normal = -forward;
#else
    vec3 normal = safe_normalize(cross(safe_normalize(dFdx(v_offset)), safe_normalize(dFdy(v_offset))));
#endif
#ifdef HAS_NORMAL
    if (dot(v_normal, v_normal) > 1e-12) normal = normalize(gl_FrontFacing ? v_normal : -v_normal);
#endif
    if (base.a < 0.5) discard;
    out_albedo_and_id = vec4(base.rgb, object_id);
    out_normal_and_depth = vec4(normal, dot(v_offset, forward));
}
