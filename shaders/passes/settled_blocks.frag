// Whether each block of a picture is so smooth that more samples would not change it.
#include "lib/math.glsl"

uniform sampler2D light;
out float out_settled;

// The most that a pixel may differ from the mean of the two beside it, as a share of its light and of its alpha.
const float MAX_BEND = 0.015;
// An edge just outside the block may reach into it with later samples.
const int MARGIN_PX = 1;

vec4 light_at(ivec2 pixel) { return texelFetch(light, clamp(pixel, ivec2(0), textureSize(light, 0) - 1), 0); }

void main() {
    ivec2 corner = ivec2(gl_FragCoord.xy) * SETTLED_BLOCK_PX;
    out_settled = 1.0;
    for (int y = -MARGIN_PX; y < SETTLED_BLOCK_PX + MARGIN_PX; y++) {
        for (int x = -MARGIN_PX; x < SETTLED_BLOCK_PX + MARGIN_PX; x++) {
            ivec2 pixel = corner + ivec2(x, y);
            vec4 own = light_at(pixel), across = light_at(pixel - ivec2(1, 0)) + light_at(pixel + ivec2(1, 0));
            vec4 up = light_at(pixel - ivec2(0, 1)) + light_at(pixel + ivec2(0, 1));
            vec4 bend = max(abs(0.5 * across - own), abs(0.5 * up - own));
            if (max3(bend.rgb) > MAX_BEND * max3(own.rgb) || bend.a > MAX_BEND * own.a) out_settled = 0.0;
        }
    }
}
