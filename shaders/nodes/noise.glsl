// The Noise texture: octaves of Perlin's improved noise (2002), summed in Musgrave's ways.

// Negated if that bit of the hash is set.
float flipped(float value, uint hash, uint bit) { return uintBitsToFloat(floatBitsToUint(value) ^ hash >> bit << 31u); }

float gradient_at(int dimensions, uint hash, vec4 p) {
    uint low = hash & 15u;
    if (dimensions == 1) return flipped(float(1u + (hash & 7u)) * p.x, hash, 3u);
    vec3 terms = dimensions == 2 ? vec3(((hash & 4u) == 0u ? p.xy : p.yx) * vec2(1.0, 2.0), 0.0)
               : dimensions == 3 ? vec3(low < 8u ? p.x : p.y, low < 4u ? p.y : (low & 13u) == 12u ? p.x : p.z, 0.0)
                                 : mix(p.yzw, p.xyz, lessThan(uvec3(hash & 31u), uvec3(24u, 16u, 8u)));
    float sum = flipped(terms.x, hash, 0u) + flipped(terms.y, hash, 1u);
    return dimensions == 4 ? sum + flipped(terms.z, hash, 2u) : sum;
}

// From -1 to 1.
float perlin(int dimensions, vec4 p) {
    p += 0.5 * step(1e6, abs(p)) - 1e5 * trunc(p * 1e-5);
    vec4 within = fract(p), fade = within * within * within * (within * (6.0 * within - 15.0) + 10.0);
    ivec4 cell = ivec4(floor(p));
    float sum = 0.0;
    for (int i = 0; i < 1 << dimensions; i++) {
        ivec4 corner = ivec4(i, i >> 1, i >> 2, i >> 3) & 1;
        vec4 weights = mix(1.0 - fade, fade, bvec4(corner));
        sum += weights.x * weights.y * weights.z * (dimensions == 4 ? weights.w : 1.0) *
               gradient_at(dimensions, lookup3(dimensions, uvec4(cell + corner)), within - vec4(corner));
    }
    return sum * vec4(0.25, 0.6616, 0.982, 0.8344)[dimensions - 1];
}

// Where the noise is read for a direction of distortion, or for green and blue.
vec4 noise_origin(int dimensions, float seed) {
    vec3 random = vec3(random1(2, vec4(seed, 0.0, 0.0, 0.0)), random1(2, vec4(seed, 1.0, 0.0, 0.0)), random1(2, vec4(seed, 2.0, 0.0, 0.0)));
    float w = dimensions == 1 ? random1(1, vec4(seed)) : random1(2, vec4(seed, 3.0, 0.0, 0.0));
    return coordinates(dimensions, 100.0 + 100.0 * random, 100.0 + 100.0 * w);
}

const int MULTIFRACTAL = 0;
const int RIDGED_MULTIFRACTAL = 1;
const int HYBRID_MULTIFRACTAL = 2;
const int FBM = 3;

// One loop reads the distortion and every octave of every channel, so that `perlin` is compiled only once.
vec3 noise_texture(const int dimensions, const int kind, const int normalized, const int channels, vec3 vector, float w, float scale,
                   float detail, float roughness, float lacunarity, float offset, float gain, float distortion) {
    detail = clamp(detail, 0.0, 15.0);
    if (kind == RIDGED_MULTIFRACTAL) detail = floor(detail);
    vec4 p = coordinates(dimensions, vector, w) * scale, warp = vec4(0.0);
    vec3 result = vec3(0.0);
    int octave = distortion == 0.0 ? 0 : -dimensions, channel = 0;
    float sum = 0.0, weight = 1.0, amplitudes = 0.0, amplitude = 1.0, frequency = 1.0, value = 0.0;
    do {
        int seed = octave < 0 ? octave + dimensions : channel > 0 ? dimensions + channel - 1 : -1;
        vec4 origin = vec4(0.0);
        for (int i = 0; i < dimensions + channels - 1; i++) origin = seed == i ? noise_origin(dimensions, float(i)) : origin;
        float n = perlin(dimensions, ((octave < 0 ? p : p + warp) + origin) * frequency);
        if (octave < 0) {
            warp += n * distortion * vec4(equal(ivec4(seed), ivec4(0, 1, 2, 3)));
        } else {
            if (kind == FBM) {
                sum += n * amplitude;
            } else if (kind == MULTIFRACTAL) {
                sum = (octave == 0 ? 1.0 : sum) * (1.0 + n * amplitude);
            } else if (kind == RIDGED_MULTIFRACTAL) {
                float signal = square(offset - abs(n)) * weight;
                sum += signal * amplitude;
                weight = saturate(signal * gain);
            } else if (kind == HYBRID_MULTIFRACTAL) {
                float signal = weight > 0.001 ? min(weight, 1.0) * (n + offset) * amplitude : 0.0;
                sum += signal;
                weight = signal * gain;
            } else {
                sum += (n + offset) * amplitude * (octave == 0 ? 1.0 : sum);
            }
            amplitudes += amplitude;
            value = mix(value, kind == FBM && normalized == 1 ? 0.5 + 0.5 * sum / amplitudes : sum, min(detail + 1.0 - float(octave), 1.0));
            amplitude *= max(roughness, 0.0);
            frequency *= lacunarity;
        }
        if (float(octave++) >= detail) {
            result = mix(result, vec3(value), greaterThanEqual(ivec3(0, 1, 2), ivec3(channel++)));
            octave = 0;
            sum = amplitudes = 0.0;
            weight = amplitude = frequency = 1.0;
        }
    } while (channel < channels);
    return result;
}
