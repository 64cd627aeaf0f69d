// The material at a point of a triangle. finishes.py fills the tables.
#include "lib/tables.glsl"

uniform sampler2D finishes, details;
uniform sampler2DArray images;

struct Spot {
    int part, triangle;
    // Of the second and third corner.
    vec2 weights;
};

vec4 image_color(float layer, vec2 uv) {
    vec4 color = texelFetch(images, min(ivec3(uv * textureSize(images, 0).xy, layer), textureSize(images, 0) - 1), 0);
    return vec4(mix(color.rgb / 12.92, pow((color.rgb + 0.055) / 1.055, vec3(2.4)), step(0.04045, color.rgb)), color.a);
}

// Slot 0 is the base colour, and 1 the glow.
vec4 detail(Spot spot, int slot) {
#ifdef DETAILS
    vec4 use = entry(finishes, 5 * spot.part + 4), color = vec4(1.0);
    if (use[slot] >= 0.0) {
        vec4 first = entry(details, 4 * spot.triangle + slot), second = entry(details, 4 * spot.triangle + slot + 1);
        mat3x2 corners = slot == 0 ? mat3x2(first, second.xy) : mat3x2(first.zw, second);
        vec2 uv = corners * vec3(1.0 - spot.weights.x - spot.weights.y, spot.weights);
        uv = min(use[2 + slot] > 0.0 ? max(uv, 0.0) : fract(uv), 0.99999);
        color = image_color(use[slot], uv);
    }
    // Vertex colours tint the base colour, which is also what an unlit surface glows with.
    return slot == 0 || entry(finishes, 5 * spot.part + 2).z < 0.0 ? color * entry(details, 4 * spot.triangle + 3) : color;
#else
    return vec4(1.0);
#endif
}

vec4 base_color_at(Spot spot) { return entry(finishes, 5 * spot.part) * detail(spot, 0); }

vec3 glow_at(Spot spot) { return entry(finishes, 5 * spot.part + 1).rgb * detail(spot, 1).rgb; }

// The chance, for each square metre, that a glow point is picked there.
float glow_density(Spot spot) { return entry(finishes, 5 * spot.part + 1).a; }

int class_of(int part) { return int(entry(finishes, 5 * part + 3).z); }

float coverage_at(Spot spot) {
    float coverage = 1.0;
#ifdef HOLES
    if (entry(finishes, 5 * spot.part + 2).w > 0.0) {
        vec2 mode = entry(finishes, 5 * spot.part + 3).xy;
        float alpha = base_color_at(spot).a;
        coverage = mode.y * (mode.x >= 0.0 ? step(mode.x, alpha) : mode.x == -1.0 ? 1.0 : alpha);
    }
#endif
    return coverage;
}
