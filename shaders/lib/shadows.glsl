// Shadows from maps in one atlas, with penumbrae that follow the blocker's distance (Fernando 2005).
//
// A point is compared by its nearness to the light: 1/z in perspective, -z under a sun. Nearness is linear across
// a map, so the receiver's plane is known exactly at every texel and almost no bias is needed. And a blocker's
// penumbra is simply the lamp's radius times its lead in nearness.
// It fails as all shadow maps do: only the first blocker is known, so penumbrae that overlap come out too wide.
#include "lib/math.glsl"

struct Shadow {
    // Rows that take a point to the light's frame, where +Z is forward.
    vec4 frame[3];
    // nearness = depth_bias + depth_scale x stored depth.
    float depth_bias, depth_scale;
    // 0 for no shadow, 1, or 6 for a cube; and the maps that a face has, coarsest first.
    float faces, levels;
    // How far this sample's maps stand from the lamp's centre, and the radius left for the filter.
    vec3 jitter;  float radius;
    float first_map, widest_penumbra, taps;
    // Spreads one tap over a few texels when there are many samples to average.
    float least_filter_texels;
    // A flat lamp's half sides over `radius`; zero for a ball, which is round from every side.
    vec2 outline;
    float strength;
};

layout(std140) uniform Shadows { Shadow shadows[BATCH_LIGHTS]; };
// For each light, level and face: the centre and half size of what the map shows, and its packed place in the atlas.
layout(std140) uniform ShadowMaps { vec4 maps[BATCH_MAPS]; };
uniform sampler2D shadow_atlas;

struct Map {
    vec2 centre, corner_texels;
    float size_texels, texels_per_unit;
};

struct Receiver {
    vec2 at, slope;
    float nearness;
};

Map unpack_map(vec4 entry) {
    int place = int(entry.w);
    float size = float(1 << (place >> 16));
    return Map(entry.xy, vec2(place & 255, (place >> 8) & 255) * ATLAS_CELL_PX, size, 0.5 * size / entry.z);
}

// The finest map that shows everything within `margin` of `at`.
Map finest_map(int i, int face, vec2 at, float margin) {
    int first = int(shadows[i].first_map) + face;
    vec4 entry = maps[first];
    for (int level = 1; level < int(shadows[i].levels); level++) {
        vec4 finer = maps[first + level * int(shadows[i].faces)];
        vec2 offset = abs(at - finer.xy);
        entry = max(offset.x, offset.y) + margin < 0.985 * finer.z ? finer : entry;
    }
    return unpack_map(entry);
}

Receiver make_receiver(vec3 p, vec3 n, bool sun, Map map) {
    // A little lift, and a texel towards the light, keep the point clear of faces that meet its own in a hollow.
    // More lift would shorten the shadows of ledges in grazing light.
    float texel_m = (sun ? 1.0 : p.z) / map.texels_per_unit;
    p += n * (0.15 * texel_m);
    float inverse_z = sun ? 1.0 : 1.0 / p.z;
    // A face seen edge-on has an endless slope.
    float facing = sun ? min(n.z, -0.02) : min(dot(n, p), -0.02 * p.z);
    return Receiver(p.xy * inverse_z, n.xy / facing, sun ? texel_m - p.z : inverse_z + texel_m * inverse_z * inverse_z);
}

// For the four texels around a spot, how much nearer to the light they are than the receiver and its plane.
vec4 leads(int i, Map map, Receiver r, vec2 offset, out vec4 weights) {
    vec2 here = (r.at - map.centre) * map.texels_per_unit + 0.5 * map.size_texels;
    vec2 spot = clamp(here + offset * map.texels_per_unit, 0.5, map.size_texels - 0.501) - 0.5;
    vec2 first = floor(spot), f = spot - first;
    vec4 depths = textureGather(shadow_atlas, (map.corner_texels + first + 1.0) / vec2(textureSize(shadow_atlas, 0)));
    weights = vec4(1.0 - f.x, f.x, f.x, 1.0 - f.x) * vec4(f.y, f.y, 1.0 - f.y, 1.0 - f.y);
    vec2 slope = r.slope / map.texels_per_unit;
    vec4 plane = dot(slope, first + 0.5 - here) + vec4(slope.y, slope.x + slope.y, slope.x, 0.0);
    // A few steps of the 24-bit depth.
    float tolerance = -4e-7 * shadows[i].depth_scale;
    return shadows[i].depth_bias + shadows[i].depth_scale * depths - (r.nearness + tolerance) - max(plane, 0.0);
}

float unblocked(int i, Map map, Receiver r, vec2 offset, float least_lead) {
    vec4 weights;
    vec4 lead = leads(i, map, r, offset, weights);
    return dot(weights, step(lead, vec4(least_lead)));
}

const mat2 GOLDEN_TURN = mat2(cos(GOLDEN_ANGLE), sin(GOLDEN_ANGLE), -sin(GOLDEN_ANGLE), cos(GOLDEN_ANGLE));

#ifdef SOFT_SHADOWS
// The radius of the penumbra at the receiver, in the map's units.
float penumbra(int i, Map map, Receiver r, float search, mat2 outline, vec3 noise) {
    float sum = 0.0, count = 0.0, radius = shadows[i].radius;
    vec2 direction = noise.xy;
    for (int tap = 0; tap < int(shadows[i].taps); tap++) {
        // Taps crowd towards the middle, where the blockers of narrow penumbrae are.
        float reach = tap == 0 ? 0.0 : search * square((tap - noise.z) / (shadows[i].taps - 1));
        vec4 weights;
        vec4 widths = radius * leads(i, map, r, outline * direction * reach, weights);
        // A blocker counts only if its own penumbra comes this far.
        vec4 counts = step(max(0.8 * reach - 1.0 / map.texels_per_unit, 1e-12), widths);
        sum += dot(counts, widths);
        count += dot(counts, vec4(1.0));
        direction = GOLDEN_TURN * direction;
    }
    return sum / max(count, 1.0);
}
#endif

// The same turns as FACE_FRAMES in shadow_projectors.py.
vec3 onto_face(vec3 v, int axis, bool behind) {
    v = axis == 0 ? v : axis == 1 ? v.yzx : v.zxy;
    return vec3(v.xy, behind ? -v.z : v.z);
}

// The share of light `i` that reaches a point on a face. `noise` is a unit vector and a number from 0 to 1.
float visibility(int i, vec3 position, vec3 face_normal, bool sun, vec3 noise) {
    // Positions are only good to a few bits, which matters far from the origin.
    vec4 lifted = vec4(position + face_normal * (1e-6 * max3(abs(position))), 1.0);
    mat3x4 frame = mat3x4(shadows[i].frame[0], shadows[i].frame[1], shadows[i].frame[2]);
    vec3 p = lifted * frame, n = vec4(face_normal, 0.0) * frame;
    vec3 across = vec3(shadows[i].outline.x, 0.0, 0.0), up = vec3(0.0, shadows[i].outline.y, 0.0);
    int face = 0;
#ifdef SHADOW_CUBES
    if (shadows[i].faces > 1.0) {
        vec3 size = abs(p);
        int axis = size.z >= max(size.x, size.y) ? 0 : size.x >= size.y ? 1 : 2;
        bool behind = (axis == 0 ? p.z : axis == 1 ? p.x : p.y) < 0.0;
        face = 2 * axis + int(behind);
        p = onto_face(p, axis, behind);
        n = onto_face(n, axis, behind);
        across = onto_face(across, axis, behind);
        up = onto_face(up, axis, behind);
    }
#endif
    p.z = sun ? p.z : max(p.z, 1e-6);
    vec2 at = sun ? p.xy : p.xy / p.z;
#ifdef SOFT_SHADOWS
    if (shadows[i].radius > 0.0) {
        // As far as the penumbra of a blocker at the top of the scene, or three quarters of the way to the lamp.
        float search = min(shadows[i].radius * (sun ? p.z + shadows[i].depth_bias : 3.0 / p.z), shadows[i].widest_penumbra);
        // How a step across the lamp moves a blocker across the map.
        mat2 outline = mat2(1.0);
#ifdef AREAS
        if (shadows[i].outline.x > 0.0) outline = mat2(across.xy - at * across.z, up.xy - at * up.z);
#endif
        float stretch = max(length(outline[0]), length(outline[1]));
        Map wide = finest_map(i, face, at, 0.25 * search * stretch);
        float width = min(penumbra(i, wide, make_receiver(p, n, sun, wide), search, outline, noise), shadows[i].widest_penumbra);
        Map map = finest_map(i, face, at, width * stretch);
        Receiver r = make_receiver(p, n, sun, map);
        float least_width = shadows[i].least_filter_texels / map.texels_per_unit;
        if (width * stretch * map.texels_per_unit < 0.5) return unblocked(i, map, r, noise.xy * sqrt(noise.z) * least_width, 0.0);
        float sum = 0.0;
        vec2 direction = noise.xy;
        for (int tap = 0; tap < int(shadows[i].taps); tap++) {
            float reach = sqrt((tap + noise.z) / shadows[i].taps);
            // What is much too close to the receiver to hide this part of the lamp is the receiver's own relief.
            sum += unblocked(i, map, r, outline * direction * reach * max(width, least_width / stretch),
                             0.1 * reach * width / shadows[i].radius);
            direction = GOLDEN_TURN * direction;
        }
        return sum / shadows[i].taps;
    }
#endif
    Map map = finest_map(i, face, at, 0.0);
    vec2 offset = noise.xy * (sqrt(noise.z) * shadows[i].least_filter_texels / map.texels_per_unit);
    return unblocked(i, map, make_receiver(p, n, sun, map), offset, 0.0);
}
