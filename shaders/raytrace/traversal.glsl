// Walks the two levels of trees that geometry.py makes. The shader that includes this defines `visit`.
#include "layouts/instance"
#include "layouts/part"
#include "layouts/ray_constants"
#include "layouts/triangle"
#include "raytrace/offsets.glsl"

uniform usampler2D nodes, triangles, instances, parts;
uniform sampler2D micromaps, ray_origin, ray_direction;
// For each top tree: its first node, the one past its last, and its first instance; and its origin and step.
uniform ivec3 surface_tree, media_tree;
uniform vec4 surface_frame, media_frame;

const uint LEAF = 0x80000000u;
const int MAX_STEPS_A_ROUND = 32;

// Where a ray meets a triangle.
struct Crossing {
    int instance, triangle, part;
    // Of the second and third corner.
    vec2 weights;
    // In lengths of the ray's direction.
    float distance;
    bool from_behind;
};

// It may shorten `reach`, and returns true to end the walk.
bool visit(Crossing crossing, vec3 direction, inout float reach);

struct Walk {
    vec3 origin, direction;
    // A side of a box that is s steps along an axis is met at s x scale + shift.
    vec3 scale, shift;
};

Walk start_walk(vec3 origin, vec3 direction, vec4 frame) {
    vec3 inverse = 1.0 / mix(direction, vec3(1e-18), lessThan(abs(direction), vec3(1e-18)));
    return Walk(origin, direction, inverse * frame.w, (frame.xyz - origin) * inverse);
}

vec3 translation_of(Instance instance) { return vec3(instance.local_from_world[0].w, instance.local_from_world[1].w, instance.local_from_world[2].w); }

// What the rounding of a determinant with these two edges can add up to, for each unit of the third vector.
vec3 cross_magnitudes(vec3 a, vec3 b) { return abs(a.yzx * b.zxy) + abs(a.zxy * b.yzx); }

// Not of unit length.
vec3 world_normal(Crossing crossing) {
    Triangle triangle = read_triangle(triangles, crossing.triangle);
    return mat3(read_instance(instances, crossing.instance).local_from_world) * cross(triangle.edge1, triangle.edge2);
}

// What all the media along a ray add up to. Distances beyond `media_reach` count as that.
struct Media {
    // Absorbed in red, green and blue, and then scattered.
    vec4 optical_depth;
    // Where the first starts and the last ends, and the part and copy that the ray leaves first.
    float from, to, first_exit;
    int part, copy;
};
Media media;
float media_reach = 0.0;

// A closed mesh adds its extinction where the ray leaves it, and takes it off where the ray enters.
void cross_medium(Crossing crossing, float ray_length) {
    float at = min(crossing.distance, media_reach);
    media.optical_depth += read_part(parts, crossing.part).extinction * ((crossing.from_behind ? at : -at) * ray_length);
    if (!crossing.from_behind) media.from = min(media.from, crossing.distance);
    if (crossing.from_behind && read_part(parts, crossing.part).extinction.a > 0.0) {
        media.to = max(media.to, at);
        if (crossing.distance < media.first_exit) {
            media.first_exit = crossing.distance;
            media.part = crossing.part;
            media.copy = read_instance(instances, crossing.instance).first_copy;
        }
    }
}

// Walks on until it has up to four leaves, last found first. Rays that run side by side then test theirs together.
ivec4 next_leaves(Walk walk, float near, float reach, int first, int end, inout int node) {
    ivec4 leaves = ivec4(NONE);
    for (int k = 0; k < MAX_STEPS_A_ROUND && node < end && leaves.w == NONE; k++) {
        uvec4 box = entry(nodes, node);
        vec3 a = vec3(ivec3(box.xyz & 65535u)) * walk.scale + walk.shift;
        vec3 b = vec3(ivec3(box.xyz >> 16)) * walk.scale + walk.shift;
        bool inside = max(max3(min(a, b)), near) <= min(-max3(-max(a, b)), reach), leaf = box.w >= LEAF;
        leaves = inside && leaf ? ivec4(box.w - LEAF, leaves.xyz) : leaves;
        node = inside || leaf ? node + 1 : first + int(box.w);
    }
    return leaves;
}

// Moeller and Trumbore 1997, with edges that overlap by `slack` so that no ray slips between two.
bool crosses(Walk walk, float reach, float slack, inout Crossing crossing) {
    Triangle triangle = read_triangle(triangles, crossing.triangle);
    vec3 offset = walk.origin - triangle.corner, p = cross(walk.direction, triangle.edge2), q = cross(offset, triangle.edge1);
    float determinant = dot(triangle.edge1, p), height = dot(triangle.edge2, q);
    vec3 found = vec3(dot(offset, p), dot(walk.direction, q), height) / determinant;
    // A ray that starts within the rounding of a triangle's plane starts on that triangle.
    bool apart = abs(height) > ROUNDING / 8.0 * dot(abs(offset), cross_magnitudes(triangle.edge1, triangle.edge2));
    bool from_behind = (determinant < 0.0) != ((triangle.copy & 1) == 1);
    crossing = Crossing(crossing.instance, crossing.triangle, crossing.part + triangle.part, found.xy, found.z, from_behind);
    return apart && determinant != 0.0 && min(found.x, found.y) >= -slack && found.x + found.y <= 1.0 + slack && found.z > 0.0 && found.z < reach;
}

// Visits the triangles that a ray crosses within `reach`, in no order. Boxes that end before `near` are passed over.
void traverse(vec3 origin, vec3 direction, float near, inout float reach, bool of_media) {
    ivec3 top = of_media ? media_tree : surface_tree;
    Walk outer = start_walk(origin, direction, of_media ? media_frame : surface_frame);
    int top_node = top.x;
    while (top_node < top.y && reach > 0.0) {
        for (ivec4 copies = next_leaves(outer, near, reach, top.x, top.y, top_node); copies.x != NONE; copies = ivec4(copies.yzw, NONE)) {
            Instance instance = read_instance(instances, top.z + copies.x);
            mat3 inverse = mat3(instance.local_from_world);
            Walk walk = start_walk((origin - translation_of(instance)) * inverse, direction * inverse, instance.frame);
            int node = instance.first_node;
            while (node < instance.end_node && reach > 0.0) {
                ivec4 leaves = next_leaves(walk, near, reach, instance.first_node, instance.end_node, node);
                for (; leaves.x != NONE; leaves = ivec4(leaves.yzw, NONE)) {
                    Crossing crossing = Crossing(top.z + copies.x, instance.first_triangle + leaves.x, instance.first_part, vec2(0.0), 0.0, false);
                    if (!crosses(walk, reach, of_media ? 0.0 : 1e-5, crossing)) continue;
                    if (of_media) cross_medium(crossing, length(direction));
                    else if (visit(crossing, direction, reach)) reach = -1.0;
                }
            }
        }
    }
}

// Fills `media`. Which medium a ray ends in shows only beyond its end, so the walk goes on for ever.
void find_media(vec3 origin, vec3 direction, float reach) {
    media = Media(vec4(0.0), FAR, 0.0, FAR, 0, 0);
    media_reach = reach;
    float endless = FAR;
    traverse(origin, direction, 0.0, endless, true);
    media.optical_depth = max(media.optical_depth, 0.0);
    // With no entry before the first exit, the ray starts inside.
    media.from = media.from < media.first_exit ? min(media.from, media.to) : 0.0;
}

// The inverse of `cell_weights` in micromaps.py. `map` is a row of its `layouts`.
vec4 micromap_entry(Crossing crossing, ivec4 map, int first_copy) {
    int steps = map.y, cell = map.x + (crossing.from_behind ? map.w : 0);
    vec2 at = clamp(crossing.weights, 0.0, 0.99999) * steps;
    ivec2 square = ivec2(at);
    if (fract(at.x) + fract(at.y) > 1.0 && square.x + square.y < steps - 1) square = steps - 1 - square;
    if (steps > 0) {
        Triangle triangle = read_triangle(triangles, crossing.triangle);
        cell += (triangle.number * steps + square.x) * steps + square.y;
        if (map.z > 0) cell += map.z * (read_instance(instances, crossing.instance).first_copy + (triangle.copy >> 1) - first_copy);
    }
    return entry(micromaps, cell);
}

float fresnel(float cosine, float ior) {
    float g = sqrt(ior * ior - 1.0 + cosine * cosine) + 1e-6;
    return 0.5 * square((g - cosine) / (g + cosine)) * (1.0 + square((cosine * (g + cosine) - 1.0) / (cosine * (g - cosine) + 1.0)));
}

// The share of the light that goes straight through a face with holes.
vec3 passing(Crossing crossing, Part part, vec3 direction) {
    vec4 passage = micromap_entry(crossing, part.passage_map, part.first_copy);
    if (part.ior > 1.0) {
        float reflected = fresnel(abs(dot(safe_normalize(world_normal(crossing)), normalize(direction))), part.ior);
        // A pane's two faces pass (1 - F) / (1 + F), with the light that goes to and fro between them.
        passage.rgb *= (part.flags & REFRACTS) != 0 ? sqrt(max(1.0 - reflected, 0.0) / (1.0 + reflected)) : 1.0 - reflected;
    }
    return 1.0 - passage.a + passage.a * passage.rgb;
}
