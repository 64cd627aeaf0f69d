// Random numbers, and picking with them.
#include "lib/math.glsl"

// Differs from wave to wave.
uniform int seed;

uint scrambled(uint x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

float unit(uint bits) { return float(bits >> 8) / 16777216.0; }

// Point `i` of Sobol's first two dimensions, as 32-bit fractions. The first 2^m points are stratified in every way.
uvec2 sobol(uint i) {
    uint y = i;
    y ^= (y & 0xaaaaaaaau) >> 1;
    y ^= (y & 0xccccccccu) >> 2;
    y ^= (y & 0xf0f0f0f0u) >> 4;
    y ^= (y & 0xff00ff00u) >> 8;
    y ^= (y & 0xffff0000u) >> 16;
    return uvec2(bitfieldReverse(i), bitfieldReverse(y));
}

// Weighted reservoir sampling: picks one of several candidates in a single pass, each as often as its weight says.
struct Reservoir {
    float total, chance;
};

// Updates the reservoir; true if this candidate is selected. One random number serves every draw.
// Stratified numbers stay so only among a few candidates.
bool update(inout Reservoir reservoir, float weight) {
    if (!(weight > 0.0)) return false;
    float before = reservoir.total, ticket = reservoir.chance * (before + weight);
    reservoir = Reservoir(before + weight, ticket <= weight ? ticket / weight : min((ticket - weight) / before, 1.0));
    return ticket <= weight;
}

vec2 on_disk(vec2 point) { return sqrt(point.x) * vec2(cos(2.0 * PI * point.y), sin(2.0 * PI * point.y)); }

// An orthonormal basis that turns smoothly with `z` (Duff et al. 2017).
mat3 frame_about(vec3 z) {
    float side = z.z < -0.01 ? -1.0 : 1.0, a = -1.0 / (side + z.z), b = z.x * z.y * a;
    return mat3(1.0 + side * z.x * z.x * a, side * b, -side * z.x, b, side + z.y * z.y * a, -z.y, z);
}
