// One step of an edge-avoiding a-trous filter (Dammertz et al. 2010), guided by variance (Schied et al. 2017).
#include "passes/traced/guides.glsl"

uniform usampler2D guides;
// The light and its brightness' variance. The mean of one over its rays' lengths, the spacing of the texels in metres,
// and 1 if the light is known. With LEANS, the brightness for a normal: its gradient, and a constant.
uniform sampler2D lights, reaches, leans;
uniform int step_px;
uniform vec3 traced_eye, forward;
uniform bool orthographic;

layout(location = 0) out vec4 out_light;
layout(location = 1) out vec4 out_reach;
layout(location = 2) out vec4 out_lean;

// Where the light is noisier than this share, it is shared further, up to a point.
const float TOLERATED_NOISE = 0.04, MAX_STRETCH = 4.0;
// A texel that is still this noisy after a step has no neighbours like it, and makes do with less alike ones.
const float LONELY_NOISE = 0.15;
// A step of light is real if its square is this many variances. A gloss has fewer rays to tell its variance by.
#ifdef MATT
const float EDGE_VARIANCES = 6.0;
#else
const float EDGE_VARIANCES = 16.0;
#endif

// Bounced light can change only as fast as what it comes from is near (Ward et al. 1988). A reflection is as blurred as
// its lobe is wide there.
float radius_m(vec4 reach, float roughness) {
#if defined(PENUMBRAE)
    return max(0.1 / (reach.x + 1e-20), 0.5 * reach.y);
#elif defined(MATT)
    return max(0.4 / (reach.x + 1e-20), 4.0 * reach.y);
#else
    // A mirror stays sharp, whatever else in the picture needs the filter.
    float blur_px = min(12.0 * roughness, 3.0) * max(smoothstep(0.05, 0.08, roughness), 0.01);
    return max(0.4 * roughness * roughness / (reach.x + 3e-3 / reach.y), reach.y * blur_px);
#endif
}

// At a slant, a reflection is drawn out towards the eye and stays narrow across. This undoes that in an offset.
mat3 unslanting(Guide own) {
#ifdef MATT
    return mat3(1.0);
#else
    vec3 to_eye = orthographic ? -forward : safe_normalize(traced_eye - own.position), along = safe_normalize(to_eye - own.face * dot(to_eye, own.face));
    float cosine = clamp(abs(dot(to_eye, own.face)), 0.3, 1.0);
    return mat3(1.0 / cosine) + outerProduct(along, along) * (cosine - 1.0 / cosine);
#endif
}

void main() {
    ivec2 texel = ivec2(gl_FragCoord.xy), last = textureSize(guides, 0) - 1;
    uvec4 bits = texelFetch(guides, texel, 0);
    out_light = out_reach = out_lean = vec4(0.0);
    if (bits.w == 0u) return;
    Guide own = unpack_guide(bits);
    vec4 light = texelFetch(lights, texel, 0), reach = texelFetch(reaches, texel, 0);
    float brightness = dot(light.rgb, LUMINANCE), own_radius_m = radius_m(reach, own.kind), total = reach.z + 1e-6;
    out_light = light * vec4(total, total, total, total * total);
    out_reach = reach * total;
#ifdef LEANS
    out_lean = texelFetch(leans, texel, 0) * total;
#endif
    mat3 unslant = unslanting(own);
    for (int k = 0; k < 9 && (step_px * reach.y < 2.0 * MAX_STRETCH * own_radius_m || reach.z == 0.0); k++) {
        ivec2 way = ivec2(k % 3, k / 3) - 1, at = texel + way * step_px;
        if (k == 4) continue;
        bits = at == clamp(at, ivec2(0), last) ? texelFetch(guides, clamp(at, ivec2(0), last), 0) : uvec4(0u);
        if (bits.w == 0u) continue;
        Guide other = unpack_guide(bits);
        vec4 other_light = texelFetch(lights, at, 0), other_reach = texelFetch(reaches, at, 0);
        vec3 offset = unslant * (other.position - own.position);
        // The test is the same from both sides, so that a rare bright texel spreads its light and does not lose it.
        float other_brightness = dot(other_light.rgb, LUMINANCE), noise = light.a + other_light.a + 1e-5 * square(brightness + other_brightness);
        float noise_share = sqrt(noise) / (brightness + other_brightness + 1e-30), stretch = clamp(noise_share / TOLERATED_NOISE, 1.0, MAX_STRETCH);
        float leeway = step_px > 1 ? clamp(noise_share / LONELY_NOISE, 1.0, MAX_STRETCH) : 1.0;
        float apart = dot(offset, offset) / square(stretch * min(own_radius_m, radius_m(other_reach, other.kind)));
        float differs = square(brightness - other_brightness) / (EDGE_VARIANCES * noise + 1e-36) * reach.z;
        // A texel whose rays all strayed takes what there is.
        float weight = (way.x * way.y == 0 ? 0.6 : 0.36) * other_reach.z * (likeness(own, other, reach.y, leeway) * exp(-apart - differs) + 1e-3 * (1.0 - reach.z));
        out_light += other_light * vec4(weight, weight, weight, weight * weight);
        out_reach += other_reach * weight;
#ifdef LEANS
        out_lean += texelFetch(leans, at, 0) * weight;
#endif
        total += weight;
    }
    out_light /= vec4(total, total, total, total * total);
    out_reach = vec4(out_reach.x / total, reach.y, total > 1e-5, 0.0);
    out_lean /= total;
}
