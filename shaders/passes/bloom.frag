// One step of bloom.py: a tent filter from a picture of another size.
#include "lib/math.glsl"

uniform sampler2D source, picture;
// The scale and offset from the target's pixels to the source, and the filter's width there.
uniform vec4 mapping;
uniform vec2 texel;
uniform float threshold, share;
out vec4 out_color;

vec3 above_threshold(vec3 color) { return color * saturate(1.0 - threshold / max(dot(color, LUMINANCE), 1e-20)); }

void main() {
    vec2 uv = gl_FragCoord.xy * mapping.xy + mapping.zw;
    vec3 color = vec3(0.0);
    for (int k = 0; k < 4; k++) color += 0.25 * textureLod(source, uv + texel * (vec2(k & 1, k >> 1) - 0.5), 0.0).rgb;
#if defined(FIRST)
    out_color = vec4(above_threshold(color), 0.0);
#elif defined(LAST)
    vec4 sharp = texelFetch(picture, ivec2(gl_FragCoord.xy), 0);
    out_color = sharp + vec4(share * (color - above_threshold(sharp.rgb)), 0.0);
#else
    out_color = vec4(color, share);
#endif
}
