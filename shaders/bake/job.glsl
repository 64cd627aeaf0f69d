// A bake runs a shader once for each of many things, pass after pass. tracer.py lays them out.
#include "lib/math.glsl"
#include "lib/tables.glsl"

uniform int job_count, job_width, pass;

// Things that are next to each other in the list are shaded together, in blocks of 4x4 pixels.
int job_number() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    int number = (pixel.y & ~3) * job_width + (pixel.x & ~3) * 4 + (pixel.y & 3) * 4 + (pixel.x & 3);
    if (number >= job_count) discard;
    return number;
}

uint scrambled(uint x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

float unit(uint bits) { return float(bits >> 8) / 16777216.0; }

// This pass's point of a sequence that covers the unit square evenly. Each seed has its own sequence.
vec2 even_point(uint seed) {
    uint shift = scrambled(seed);
    return vec2(unit(bitfieldReverse(uint(pass)) + shift), unit(uint(pass) * 2654435769u + scrambled(shift)));
}

// The same for the unit line, and unrelated to that.
float even_number(uint seed) { return unit(uint(pass) * 1779033703u + scrambled(seed)); }

// Picks one of several things in a single pass, each as often as its weight says.
struct Lottery {
    float total, chance;
};

// Whether this one takes the lead. The one number serves every draw, and stays evenly spread.
bool wins(inout Lottery lottery, float weight) {
    if (!(weight > 0.0)) return false;
    float before = lottery.total, ticket = lottery.chance * (before + weight);
    lottery = Lottery(before + weight, ticket <= weight ? ticket / weight : min((ticket - weight) / before, 1.0));
    return ticket <= weight;
}

vec2 on_disk(vec2 point) { return sqrt(point.x) * vec2(cos(2.0 * PI * point.y), sin(2.0 * PI * point.y)); }

mat3 frame_about(vec3 z) {
    vec3 x = any_perpendicular(z);
    return mat3(x, cross(z, x), z);
}
