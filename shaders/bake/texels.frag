// A texel's position and receiver class; and its normal and width in metres.
#include "lib/math.glsl"

in vec4 v_place;
in vec3 v_normal;
layout(location = 0) out vec4 out_place;
layout(location = 1) out vec4 out_normal;

void main() {
    out_place = vec4(v_place.xyz, round(v_place.w));
    out_normal = vec4(safe_normalize(v_normal), max(sqrt(length(cross(dFdx(v_place.xyz), dFdy(v_place.xyz)))), 1e-12));
}
