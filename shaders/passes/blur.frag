// One map of lib/blurs.glsl, from a panorama: what a GGX lobe reflects head-on (Karis 2013), or what a cosine does.
// Each sample reads the mip level whose texels are as large as its share of the lobe (Krivanek and Colbert 2008).
#include "lib/panorama.glsl"

// Its colours are multiplied by their rows' areas, so that mip levels keep the poles in proportion.
uniform sampler2D panorama, areas;
uniform int side_px, sample_count;
// Negative for the cosine.
uniform float alpha;
out vec4 out_color;

void main() {
    vec3 normal = from_octahedral((gl_FragCoord.xy - 0.5) / (side_px - 1.0)).xzy;
    vec3 x = any_perpendicular(normal), y = cross(normal, x);
    vec4 sum = vec4(0.0);
    float total = 0.0, texel_rad = PI / textureSize(panorama, 0).y;
    for (int i = 0; i < sample_count; i++) {
        float share = (i + 0.5) / sample_count, cosine = sqrt(1.0 - share), density = cosine / PI, weight = 1.0;
        if (alpha >= 0.0) {
            // More samples go to the tail, where a bright light far from the lobe's middle still shows.
            float crowding = 2.0 * (1.0 - share);
            share = 1.0 - square(1.0 - share);
            float half_cosine2 = (1.0 - share) / (1.0 + (alpha * alpha - 1.0) * share);
            cosine = 2.0 * half_cosine2 - 1.0;
            density = alpha * alpha / (4.0 * PI * square(alpha * alpha * half_cosine2 + 1.0 - half_cosine2) + 1e-30) / crowding;
            // Smith's masking.
            weight = crowding * max(2.0 * cosine / (abs(cosine) + sqrt(mix(cosine * cosine, 1.0, alpha * alpha))), 0.0);
        }
        vec3 l = normal * cosine + (x * cos(GOLDEN_ANGLE * i) + y * sin(GOLDEN_ANGLE * i)) * sqrt(saturate(1.0 - cosine * cosine));
        float width_rad = max(alpha == 0.0 ? 0.0 : inversesqrt(density * sample_count), 2.5 / side_px);
        float level = log2(width_rad / texel_rad);
        sum += textureLod(panorama, panorama_uv(l), level) * (weight / textureLod(areas, panorama_uv(l), level).r);
        total += weight;
    }
    out_color = sum / total;
}
