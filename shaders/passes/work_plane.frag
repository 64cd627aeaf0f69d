// Fills the G-buffer with a plane that faces an orthographic view, for a light meter.
#include "lib/math.glsl"

uniform vec3 forward;
layout(location = 0) out float out_depth;
layout(location = 1) out vec4 out_base;
layout(location = 2) out vec4 out_normals;
layout(location = 3) out vec4 out_finish;

void main() {
    out_depth = 0.0;
    out_base = vec4(1.0, 1.0, 1.0, 0.0);
    out_normals = to_octahedral(-forward).xyxy;
    out_finish = vec4(1.0, 1.0, 1.0, 0.0);
}
