// The fog along one ray. Each kind is one stretch of it, with a density that is even or exponential, so what it lets
// through is exact. The defines EVEN_FOG, HEIGHT_FOG and FOG_VOLUMES say which kinds there are, and STRETCHES is room for all.
#include "layouts/fog_volume"
#include "lib/math.glsl"

uniform vec3 fog_color;
uniform float fog_anisotropy;
// Density, start and end; and density, base and falloff.
uniform vec3 even_fog, height_fog;
uniform usampler2D fog_volumes;
uniform int fog_volume_count;

const float FARTHEST_M = 1e7;

struct Stretch {
    float from_m, to_m;
    // At its start, and how fast its logarithm falls.
    float density, thinning;
    vec3 albedo, glow;
    float anisotropy;
};

struct Ray {
    vec3 origin, direction;
    float from_m, to_m;
    vec3 absorption;
};

Ray ray;
Stretch stretches[STRETCHES];
int stretch_count = 0;

vec3 point_at(float at_m) { return ray.origin + ray.direction * at_m; }

float optical_depth(Stretch s, float at_m) {
    float length_m = clamp(at_m, s.from_m, s.to_m) - s.from_m, fall = max(s.thinning * length_m, -50.0);
    return s.density * length_m * (abs(fall) < 0.01 ? 1.0 - 0.5 * fall : (1.0 - exp(-fall)) / fall);
}

// The inverse.
float place_of(Stretch s, float depth) {
    float length_m = depth / s.density, fall = s.thinning * length_m;
    return min(s.from_m + length_m * (abs(fall) < 0.01 ? 1.0 + 0.5 * fall : -log(max(1.0 - fall, 1e-20)) / fall), s.to_m);
}

vec3 air_transmittance(float at_m) {
    float depth = 0.0;
    for (int k = 0; k < stretch_count; k++) depth += optical_depth(stretches[k], at_m);
    return exp(-depth - ray.absorption * (at_m - ray.from_m));
}

// A point of a stretch, picked by how much it adds under even light; and the share of that light which arrives.
vec3 scattering_point(Stretch s, float chance, out vec3 share) {
    float whole = optical_depth(s, s.to_m), stopped = whole < 1e-3 ? whole : 1.0 - exp(-whole);
    float depth = whole < 1e-3 ? chance * whole : -log(1.0 - 0.9999 * chance * stopped), at_m = place_of(s, depth);
    share = air_transmittance(at_m) * (stopped * exp(optical_depth(s, at_m)));
    return point_at(at_m);
}

void add_stretch(Stretch s) {
    if (s.to_m > s.from_m && s.density > 1e-20 && stretch_count < STRETCHES) stretches[stretch_count++] = s;
}

void add_height_fog(float end_m) {
    // Above this it is nothing, and a density of nothing could not grow again.
    const float TOP = 16.0;
    float height = (ray.origin.y - height_fog.y) / height_fog.z, rise = ray.direction.y / height_fog.z;
    float from_m = rise < 0.0 ? max(ray.from_m, (TOP - height) / rise) : ray.from_m;
    add_stretch(Stretch(from_m, end_m, height_fog.x * exp(min(-height - rise * from_m, TOP)), rise, fog_color, vec3(0.0), fog_anisotropy));
}

void add_fog_volume(FogVolume volume) {
    mat3x4 rows = volume.shape_from_world;
    vec3 from = vec4(ray.origin, 1.0) * rows, along = vec4(ray.direction, 0.0) * rows;
    float middle_m = -dot(from, along) / dot(along, along);
    vec3 nearest = from + along * middle_m;
    vec2 ends_m = middle_m + vec2(-1.0, 1.0) * sqrt(max(1.0 - dot(nearest, nearest), 0.0) / dot(along, along));
    if (volume.shape == BOX) {
        vec3 inverse = 1.0 / mix(along, vec3(1e-12), lessThan(abs(along), vec3(1e-12)));
        ends_m = vec2(max3(-from * inverse - abs(inverse)), -max3(from * inverse - abs(inverse)));
    }
    ends_m = clamp(ends_m, ray.from_m, ray.to_m);
    if (ends_m.y <= ends_m.x) return;
    // A soft one has its mean density all along.
    const int POINTS = 12;
    float mean = 0.0;
    for (int k = 0; k < POINTS; k++) {
        vec3 at = from + along * mix(ends_m.x, ends_m.y, (k + 0.5) / POINTS);
        vec3 inside = smoothstep(0.0, 1.0, (1.0 - (volume.shape == BOX ? abs(at) : vec3(length(at), 0.0, 0.0))) / volume.softness);
        mean += inside.x * inside.y * inside.z / POINTS;
    }
    add_stretch(Stretch(ends_m.x, ends_m.y, volume.density_per_m * mean, 0.0, volume.color, vec3(0.0), fog_anisotropy));
}

void add_fog() {
    float end_m = min(ray.to_m, even_fog.z);
#ifdef EVEN_FOG
    add_stretch(Stretch(max(ray.from_m, even_fog.y), end_m, even_fog.x, 0.0, fog_color, vec3(0.0), fog_anisotropy));
#endif
#ifdef HEIGHT_FOG
    add_height_fog(end_m);
#endif
#ifdef FOG_VOLUMES
    for (int v = 0; v < fog_volume_count; v++) add_fog_volume(read_fog_volume(fog_volumes, v));
#endif
}
