// Exposure, a view transform and the sRGB encoding. Each transform takes and gives linear Rec. 709.
// Matrices are written by rows, so colours multiply them from the left.
#include "lib/math.glsl"

uniform sampler2D picture;
// With the white balance.
uniform mat3 exposure;
// Of this piece of the picture.
uniform vec2 corner_px;
// sRGB colours, spaced between these two stops as docs/sidecar.md says.
uniform sampler3D view_table;
uniform vec2 stops;
out vec4 out_color;

vec3 standard(vec3 color) { return color; }

vec3 from_table(vec3 color) {
    vec3 share = min(log2(1.0 + color / exp2(stops.x)) / log2(1.0 + exp2(stops.y - stops.x)), 1.0);
    float size = float(textureSize(view_table, 0).x);
    vec3 shown = textureLod(view_table, (share * (size - 1.0) + 0.5) / size, 0.0).rgb;
    return mix(shown / 12.92, pow((max(shown, 0.0) + 0.055) / 1.055, vec3(2.4)), step(0.04045, shown));
}

// The Khronos PBR Neutral specification.
vec3 neutral(vec3 color) {
    const float FRESNEL = 0.04, KNEE = 0.8 - FRESNEL, DESATURATION = 0.15;
    float least = min(color.r, min(color.g, color.b));
    color -= least <= 2.0 * FRESNEL ? least - least * least / (4.0 * FRESNEL) : FRESNEL;
    float peak = max3(color);
    if (peak <= KNEE) return color;
    float compressed = 1.0 - square(1.0 - KNEE) / (peak + 1.0 - 2.0 * KNEE);
    return mix(vec3(compressed), color * compressed / peak, 1.0 / (DESATURATION * (peak - compressed) + 1.0));
}

// Stephen Hill's fit of the ACES 1 reference and sRGB output transforms.
vec3 aces(vec3 color) {
    color *= mat3(0.59719, 0.35458, 0.04823, 0.07600, 0.90834, 0.01566, 0.02840, 0.13383, 0.83777);
    color = (color * (color + 0.0245786) - 0.000090537) / (color * (0.983729 * color + 0.4329510) + 0.238081);
    return color * mat3(1.60475, -0.53108, -0.07367, -0.10208, 1.10813, -0.00605, -0.00327, -0.07276, 1.07602);
}

// In turns.
float hue_of(vec3 c) {
    float chroma = max3(c) + max3(-c) + 1e-20;
    float sixths = c.r == max3(c) ? (c.g - c.b) / chroma : c.g == max3(c) ? 2.0 + (c.b - c.r) / chroma : 4.0 + (c.r - c.g) / chroma;
    return sixths / 6.0;
}

vec3 with_hue(vec3 c, float hue) {
    return mix(vec3(-max3(-c)), vec3(max3(c)), clamp(abs(fract(hue + vec3(0.0, 2.0, 1.0) / 3.0) * 6.0 - 3.0) - 1.0, 0.0, 1.0));
}

// Blender's AgX as a formula: a sigmoid over 16.5 stops in narrowed Rec. 2020, with most of the hue put back.
vec3 agx(vec3 color) {
    const mat3 REC2020 = mat3(0.62740, 0.32928, 0.04331, 0.06910, 0.91954, 0.01136, 0.01639, 0.08801, 0.89560);
    const mat3 INSET = mat3(0.85663, 0.09512, 0.04825, 0.13732, 0.76124, 0.10144, 0.11190, 0.07680, 0.81130);
    const mat3 OUTSET = mat3(0.89980, 0.08720, 0.01300, 0.11142, 0.87558, 0.01300, 0.11142, 0.08720, 0.80138);
    const float SLOPE = 2.4, POWER = 1.5, STOPS_BELOW = 10.0, STOPS_ABOVE = 6.5, GREY = 0.18, GAMMA = 2.4;
    vec3 inset = color * REC2020 * INSET;
    vec3 stops = clamp(log2(max(inset, 1e-10) / GREY), -STOPS_BELOW, STOPS_ABOVE);
    float pivot = pow(GREY, 1.0 / GAMMA);
    // Each half of the sigmoid leaves the pivot at SLOPE, and is scaled to end at 0 or at 1.
    vec3 above = step(0.0, stops);
    vec3 rise = mix(vec3(pivot), vec3(1.0 - pivot), above);
    vec3 run = SLOPE * mix(vec3(STOPS_BELOW), vec3(STOPS_ABOVE), above) / (STOPS_BELOW + STOPS_ABOVE);
    vec3 x = SLOPE * stops / (STOPS_BELOW + STOPS_ABOVE);
    vec3 bend = pow(abs(x), vec3(POWER)) * (pow(rise, vec3(-POWER)) - pow(run, vec3(-POWER)));
    vec3 formed = pow(max(pivot + x * pow(1.0 + bend, vec3(-1.0 / POWER)), 0.0), vec3(GAMMA));
    float drift = fract(hue_of(formed) - hue_of(inset) + 0.5) - 0.5;
    color = with_hue(formed, hue_of(inset) + 0.4 * drift) * inverse(OUTSET) * inverse(REC2020);
    // What falls outside Rec. 709 is desaturated at constant luminance.
    vec3 lifted = color + max(max3(-color), 0.0);
    return lifted * (dot(color, LUMINANCE) / max(dot(lifted, LUMINANCE), 1e-20));
}

void main() {
    vec4 pixel = texelFetch(picture, ivec2(gl_FragCoord.xy), 0);
    vec3 straight = pixel.a > 0.0 ? pixel.rgb / pixel.a : pixel.rgb;
    vec3 linear = clamp(VIEW_TRANSFORM(clamp(exposure * straight, 0.0, 1e6)), 0.0, 1.0);
    vec3 encoded = mix(12.92 * linear, 1.055 * pow(linear, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, linear));
    // Just under a step of dither hides banding and leaves black and white as they are.
    out_color = vec4(encoded + (pixel_noise(gl_FragCoord.xy + corner_px) - 0.5) * (0.96 / 255.0), pixel.a);
}
