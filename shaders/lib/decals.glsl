// Where a decal's box lies, and how much of a point it covers. gpu/decals.py makes the rows.
#include "lib/math.glsl"
#include "lib/tables.glsl"

const int DECAL_ENTRIES = 9;

struct Decal {
    // Takes a point into the cube from -1 to 1.
    mat3x4 rows;
    vec3 axis;  float opacity;
    vec2 angle_cosines;  float edge_fade, normal_strength;
    // The scale and offset that take that cube's X and Y to the maps.
    vec4 mapping;
    vec3 tint;  float albedo_mix;
    vec3 emission;
    // Where it starts to fade, and over what distance.
    vec2 fade_m;
};

mat3x4 decal_rows(sampler2D list, int first) { return mat3x4(entry(list, first), entry(list, first + 1), entry(list, first + 2)); }

Decal decal_at(sampler2D list, int first) {
    vec4 facing = entry(list, first + 3), fades = entry(list, first + 4), albedo = entry(list, first + 6);
    return Decal(decal_rows(list, first), facing.xyz, facing.w, fades.xy, fades.z, fades.w, entry(list, first + 5),
                 albedo.rgb, albedo.a, entry(list, first + 7).rgb, entry(list, first + 8).xy);
}

vec2 decal_uv(Decal decal, vec3 local) { return local.xy * decal.mapping.xy + decal.mapping.zw; }

// Before the albedo's alpha and the camera's distance.
float decal_cover(Decal decal, vec3 local, vec3 face) {
    vec2 edges = clamp((1.0 - abs(local.xy)) / decal.edge_fade, 0.0, 1.0);
    float facing = saturate((dot(face, decal.axis) - decal.angle_cosines.x) / (decal.angle_cosines.y - decal.angle_cosines.x));
    return decal.opacity * edges.x * edges.y * facing * step(abs(local.z), 1.0);
}
