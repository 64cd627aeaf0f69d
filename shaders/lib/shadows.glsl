// Shadows from maps in one atlas, with penumbrae that follow the blocker's distance (Fernando 2005).
//
// A point is compared by its nearness to the light: 1/z in perspective, -z under a sun. Nearness is linear across
// a map, so the receiver's plane is known exactly at every texel and almost no bias is needed. And a blocker's
// penumbra is simply the lamp's radius times its lead in nearness.
// It fails as all shadow maps do: only the first blocker is known, so penumbrae that overlap come out too wide.
#include "layouts/constants"
#include "layouts/shadow"
#include "lib/math.glsl"
#include "lib/media_boxes.glsl"

layout(std140) uniform Shadows { Shadow shadows[BATCH_LIGHTS]; };
// For each light, level and face: the centre and half size of what the map shows, and its packed place in the atlas.
layout(std140) uniform ShadowMaps { vec4 maps[BATCH_MAPS]; };
uniform sampler2D shadow_atlas, shadow_transmittance;
uniform float atlas_texel;

struct Map {
    vec2 centre, corner_texels;
    float size_texels, texels_per_unit, units_per_texel;
};

struct Receiver {
    vec2 at, slope;
    // With the bias, and what one texel of distance adds to it.
    float nearness, texel_nearness;
};

Map unpack_map(vec4 entry) {
    int place = int(entry.w);
    float size = float(1 << (place >> 16)), inverse_size = intBitsToFloat(127 - (place >> 16) << 23);
    return Map(entry.xy, vec2(place & 255, (place >> 8) & 255) * ATLAS_CELL_PX, size, 0.5 * size / entry.z, 2.0 * inverse_size * entry.z);
}

// The finest map that shows everything within `margin` of `at`. Near a map's rim, `chance` picks the next one more
// and more often, which blends the two.
Map finest_map(int i, int face, vec2 at, float margin, float chance) {
    int first = int(shadows[i].first_map) + face;
    vec4 entry = maps[first];
    // A fixed count is unrolled, which saves a software renderer the loop's upkeep.
    if (shadows[i].levels > 1.0) for (int level = 1; level < MAX_SHADOW_LEVELS; level++) {
        if (level < int(shadows[i].levels)) {
            vec4 finer = maps[first + level * int(shadows[i].faces)];
            vec2 offset = abs(at - finer.xy);
            entry = max(offset.x, offset.y) + margin < (0.985 - 0.08 * chance) * finer.z ? finer : entry;
        }
    }
    return unpack_map(entry);
}

Receiver make_receiver(int i, vec3 p, vec3 n, bool sun, Map map) {
    // A little lift, and the bias towards the light, keep the point clear of faces that meet its own in a hollow.
    // More lift would shorten the shadows of ledges in grazing light.
    float texel_m = (sun ? 1.0 : p.z) * map.units_per_texel;
    p += n * (0.15 * texel_m);
    float inverse_z = sun ? 1.0 : 1.0 / p.z, texel_nearness = texel_m * inverse_z * inverse_z;
    // A face seen edge-on has an endless slope.
    float facing = sun ? min(n.z, -0.02) : min(dot(n, p), -0.02 * p.z);
    // The last term is a few steps of the 24-bit depth.
    float nearness = (sun ? -p.z : inverse_z) + shadows[i].bias_texels * texel_nearness - 4e-7 * shadows[i].depth_scale;
    return Receiver(p.xy * inverse_z, n.xy * (1.0 / facing), nearness, texel_nearness);
}

// The four texels around a spot.
struct Tap {
    vec2 uv;
    // How much nearer to the light than the receiver they are, and its plane is.
    vec4 weights, lead, plane;
};

vec4 lead_of(int i, Receiver r, vec4 depths) { return shadows[i].depth_bias - r.nearness + shadows[i].depth_scale * depths; }

Tap take_tap(int i, Map map, Receiver r, vec2 offset) {
    vec2 here = (r.at - map.centre) * map.texels_per_unit + 0.5 * map.size_texels;
    vec2 spot = clamp(here + offset * map.texels_per_unit, 0.5, map.size_texels - 0.501) - 0.5;
    vec2 first = floor(spot), f = spot - first, slope = r.slope * map.units_per_texel;
    vec2 uv = (map.corner_texels + first + 1.0) * atlas_texel;
    return Tap(uv, vec4(1.0 - f.x, f.x, f.x, 1.0 - f.x) * vec4(f.y, f.y, 1.0 - f.y, 1.0 - f.y),
               lead_of(i, r, textureGather(shadow_atlas, uv)),
               dot(slope, first + 0.5 - here) + vec4(slope.y, slope.x + slope.y, slope.x, 0.0));
}

// For each texel, 1 if nothing in it leads both the receiver and its plane by more than `least_lead`.
vec4 unblocked(Tap tap, float least_lead) { return step(tap.lead, max(tap.plane, 0.0) + least_lead); }

vec4 let_through(int i, Receiver r, Tap tap) {
#ifdef SHADOW_TRANSMITTANCE
    vec4 in_front = step(lead_of(i, r, textureGather(shadow_transmittance, tap.uv, 1)), max(tap.plane, 0.0));
    return max(textureGather(shadow_transmittance, tap.uv, 0), in_front);
#else
    return vec4(1.0);
#endif
}

float filtered(int i, Map map, Receiver r, vec3 noise) {
#ifdef WIDE_FILTERS
    Tap tap = take_tap(i, map, r, noise.xy * (sqrt(noise.z) * shadows[i].min_filter_texels * map.units_per_texel));
#else
    Tap tap = take_tap(i, map, r, vec2(0.0));
#endif
    return dot(tap.weights, unblocked(tap, 0.0) * let_through(i, r, tap));
}

#ifdef SOFT_SHADOWS
// The radius of the penumbra at the receiver, in the map's units; and the lead of what hides the lamp's middle.
float penumbra(int i, Map map, Receiver r, float search, mat2 outline, vec3 noise, out float hiding_lead) {
    float sum = 0.0, count = 0.0, widest = FAR;
    vec2 direction = noise.xy;
    for (int k = 0; k < int(shadows[i].taps); k++) {
        // Taps crowd towards the middle, where the blockers of narrow penumbrae are.
        float reach = k == 0 ? 0.0 : search * square((k - noise.z) / (shadows[i].taps - 1.0));
        Tap tap = take_tap(i, map, r, outline * direction * reach);
        vec4 widths = shadows[i].radius * (tap.lead - max(tap.plane, 0.0));
        // A blocker counts only if its own penumbra comes this far.
        vec4 counts = step(max(0.8 * reach - map.units_per_texel, 1e-12), widths);
        sum += dot(counts, widths);
        count += dot(counts, vec4(1.0));
        // Behind a near blocker, far ones must not widen the filter past it.
        widest = k == 0 && count == 4.0 ? sum / 4.0 : widest;
        direction = GOLDEN_TURN * direction;
    }
    hiding_lead = widest < FAR ? widest / shadows[i].radius : 0.0;
    return min(sum / max(count, 1.0), widest);
}

float softened(int i, Map map, Receiver r, float width, mat2 outline, float hiding_lead, vec3 noise) {
    float sum = 0.0, count = 0.0;
    vec2 direction = noise.xy;
    for (int k = 0; k < int(shadows[i].taps); k++) {
        float reach = width * sqrt((k + noise.z) / shadows[i].taps);
        Tap tap = take_tap(i, map, r, outline * direction * reach);
        // What is much too close to the receiver to hide this part of the lamp is the receiver's own relief.
        vec4 lit = unblocked(tap, 0.1 * reach / shadows[i].radius);
        // In a shadow, light that lands far from the receiver's plane, or level with the blocker, says nothing:
        // it may be beyond a wall, or on the roof.
        vec4 leeway = 0.5 * abs(tap.plane) + r.texel_nearness * (4.0 + reach * map.texels_per_unit);
        vec4 elsewhere = max(step(leeway, tap.plane - tap.lead), step(0.6 * hiding_lead, tap.lead));
        vec4 weights = tap.weights * (1.0 - lit * float(hiding_lead > 0.0) * elsewhere);
        sum += dot(weights, lit * let_through(i, r, tap));
        count += dot(weights, vec4(1.0));
        direction = GOLDEN_TURN * direction;
    }
    return sum / max(count, 1e-6);
}
#endif

// The same turns as FACE_FRAMES in projectors.py.
vec3 onto_face(vec3 v, int face) {
    v = face < 2 ? v : face < 4 ? v.yzx : v.zxy;
    return vec3(v.xy, (face & 1) != 0 ? -v.z : v.z);
}

int face_towards(vec3 p) {
    vec3 size = abs(p);
    int axis = size.z >= max(size.x, size.y) ? 0 : size.x >= size.y ? 1 : 2;
    return 2 * axis + int((axis == 0 ? p.z : axis == 1 ? p.x : p.y) < 0.0);
}

// The share of light `i` that reaches a point in the air, from one tap. Unlike a surface, it may lie beyond the maps.
float visibility_in_air(int i, vec3 position, bool sun, float chance) {
    vec3 p = vec4(position, 1.0) * shadows[i].frame;
    int face = shadows[i].faces > 1.0 ? face_towards(p) : 0;
    p = onto_face(p, face);
    float inverse_z = sun ? 1.0 : 1.0 / max(p.z, 1e-6), farthest = shadows[i].depth_bias + shadows[i].depth_scale * 0.99999;
    Receiver r = Receiver(p.xy * inverse_z, vec2(0.0), max(sun ? -p.z : inverse_z, farthest), 0.0);
    Map map = finest_map(i, face, r.at, 0.0, chance);
    if (sun && any(greaterThan(abs(r.at - map.centre) * map.texels_per_unit, vec2(0.5 * map.size_texels)))) return 1.0;
    Tap tap = take_tap(i, map, r, vec2(0.0));
    return dot(tap.weights, unblocked(tap, 0.0) * let_through(i, r, tap));
}

// The share of light `i` that reaches a point on a face. `noise` is a unit vector and a number from 0 to 1.
float visibility(int i, vec3 position, vec3 face_normal, bool sun, bool soft, vec3 noise) {
    mat3x4 frame = shadows[i].frame;
    vec3 n = vec4(face_normal, 0.0) * frame, p = vec4(position, 1.0) * frame + n * shadows[i].offset_m;
    vec3 across = vec3(shadows[i].outline.x, 0.0, 0.0), up = vec3(0.0, shadows[i].outline.y, 0.0);
    int face = 0;
#ifdef SHADOW_CUBES
    if (shadows[i].faces > 1.0) {
        face = face_towards(p);
        p = onto_face(p, face);
        n = onto_face(n, face);
        across = onto_face(across, face);
        up = onto_face(up, face);
    }
#endif
    p.z = sun ? p.z : max(p.z, 1e-6);
    vec2 at = p.xy * (sun ? 1.0 : 1.0 / p.z);
#ifdef SHADOW_LIMITS
    if (shadows[i].distance_m > 0.0) {
        Map best = finest_map(i, face, at, 0.0, 0.0);
        if (any(greaterThan(abs(at - best.centre) * best.texels_per_unit, vec2(0.5 * best.size_texels)))) return 1.0;
    }
#endif
    float width = 0.0, stretch = 1.0;
#ifdef SOFT_SHADOWS
    // How a step across the lamp moves a blocker across the map.
    mat2 outline = mat2(1.0);
    float hiding_lead = 0.0;
    if (soft && shadows[i].radius > 0.0) {
#ifdef AREAS
        if (shadows[i].outline.x > 0.0) outline = mat2(across.xy - at * across.z, up.xy - at * up.z);
        stretch = max(length(outline[0]), length(outline[1]));
#endif
        // As far as the penumbra of a blocker at the top of the scene, or three quarters of the way to the lamp.
        float search = min(shadows[i].radius * (sun ? p.z + shadows[i].depth_bias : 3.0 / p.z), shadows[i].widest_penumbra);
        Map wide = finest_map(i, face, at, 0.25 * search * stretch, noise.z);
        search = min(search, shadows[i].max_filter_texels * wide.units_per_texel);
        width = min(penumbra(i, wide, make_receiver(i, p, n, sun, wide), search, outline, noise, hiding_lead), shadows[i].widest_penumbra);
    }
#endif
    Map map = finest_map(i, face, at, width * stretch, noise.z);
    Receiver r = make_receiver(i, p, n, sun, map);
#ifdef SOFT_SHADOWS
    float texels = width * stretch * map.texels_per_unit;
    if (texels >= 0.5) {
        width *= min(max(texels, shadows[i].min_filter_texels), shadows[i].max_filter_texels) / texels;
        return softened(i, map, r, width, outline, hiding_lead, noise);
    }
#endif
    return filtered(i, map, r, noise);
}
