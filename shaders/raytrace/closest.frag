// The nearest thing that stops each ray. A see-through surface does so by chance, and so does a medium.
#include "raytrace/random.glsl"
#include "raytrace/traversal.glsl"
#include "lib/media_boxes.glsl"

// The ray will be followed through solid glass, and is only dimmed by media.
uniform bool refracts;

// The copy, the triangle, and the bits of its weights.
layout(location = 0) out ivec4 out_ids;
// Just off the surface; and the distance, or FAR.
layout(location = 1) out vec4 out_place;
// It faces the ray, and is zero in a medium. Alpha is how far off the surface that point is, negative behind it.
layout(location = 2) out vec4 out_normal;
// Alpha is the chance that a square metre there has of being picked as a light.
layout(location = 3) out vec4 out_glow;
// What the things that the ray passed do to its colour. Alpha is 0, or on a glossy part one more than the ray's
// cell in a 16x16 octahedral map of directions.
layout(location = 4) out vec4 out_tint;

Crossing nearest = Crossing(NONE, 0, 0, vec2(0.0), FAR, false);
uint noise = 0u;
// A direction's alpha is minus the flag of the parts that stop that ray. Or it is a bound on the chance that a medium
// scatters the ray at all, which then stands for only that share.
int stopping_flag = BOUNCES;
float bound = 0.0;
// The colours and distances of the nearest two tinted faces. Those beyond the hit must not count.
vec4 tints[2] = vec4[](vec4(1.0, 1.0, 1.0, FAR), vec4(1.0, 1.0, 1.0, FAR));

bool visit(Crossing crossing, vec3 direction, inout float reach) {
#ifdef FILTERS
    Part part = read_part(parts, crossing.part);
    if ((part.flags & stopping_flag) == 0) return false;
    if ((part.flags & HAS_HOLES) != 0 && !(refracts && (part.flags & REFRACTS) != 0)) {
        vec3 through = passing(crossing, part, direction);
        // Both triangles along an edge may be met. They then agree, as they are equally far away.
        if (unit(scrambled(noise + (floatBitsToUint(crossing.distance) >> 6))) < max3(through)) {
            vec4 tint = vec4(through / max3(through), crossing.distance);
            if (tint.rgb != vec3(1.0)) {
                tints[1] = tint.a < tints[0].a ? tints[0] : tint.a < tints[1].a ? tint : tints[1];
                tints[0] = tint.a < tints[0].a ? tint : tints[0];
            }
            return false;
        }
    }
#endif
    nearest = crossing;
    reach = crossing.distance;
    return false;
}

void find_nearest(vec3 origin, vec3 direction, float reach) {
#ifdef CROWDED
    // The tree is not walked in order of distance. In a forest, stretches that grow keep a ray from trying far trees.
    float across = surface_frame.w * 65535.0 / length(direction), near = 0.0, far = across / 150.0;
    do {
        float end = min(far, reach);
        traverse(origin, direction, near, end, false);
        near = far;
        far = far > 0.3 * across ? FAR : 3.0 * far;
    } while (nearest.instance == NONE && near < reach);
#else
    traverse(origin, direction, 0.0, reach, false);
#endif
}

void write_surface(vec3 origin, vec3 direction) {
    Instance instance = read_instance(instances, nearest.instance);
    Triangle triangle = read_triangle(triangles, nearest.triangle);
    Part part = read_part(parts, nearest.part);
    mat3 inverse = mat3(instance.local_from_world);
    vec3 normal = inverse * cross(triangle.edge1, triangle.edge2), way = direction * nearest.distance;
    float doubled_area = max(length(normal), 1e-30);
    normal /= dot(normal, direction) > 0.0 ? -doubled_area : doubled_area;
    // The rounding of the hit's own triangle, and then of the way there.
    vec3 local = abs((origin - translation_of(instance)) * inverse) + abs(triangle.corner);
    float offset_m = ROUNDING / 2.0 * dot(local, cross_magnitudes(triangle.edge1, triangle.edge2)) / doubled_area + ray_offset_m(abs(origin) + abs(way), normal);
    out_ids = ivec4(instance.first_copy + (triangle.copy >> 1), triangle.number, floatBitsToInt(nearest.weights));
    // Backing off along the ray keeps the point on this side of a wall that meets the surface there.
    out_place = vec4(origin + way * max(1.0 - offset_m / length(way), 0.5) + normal * offset_m, nearest.distance);
    out_normal = vec4(normal, nearest.from_behind ? -offset_m : offset_m);
    bool slanted = -dot(normal, direction) < 0.3 * length(direction);
    if ((part.flags & (slanted ? GLOSSY | POLISHED : GLOSSY)) != 0) out_tint.a = 1.0 + dot(min(floor(16.0 * to_octahedral(direction.xzy)), 15.0), vec2(1.0, 16.0));
    if ((part.flags & (GLOWS | ONLY_SAMPLED)) == GLOWS) {
        vec3 glow = micromap_entry(nearest, part.glow_map, part.first_copy).rgb;
        out_glow = vec4(glow, part.glow_density * dot(glow, LUMINANCE));
    }
}

// An optical depth at which a medium scatters the ray.
float free_depth(uint key) { return -log(1.0 - unit(scrambled(noise + key)) * (bound > 0.0 ? bound : 1.0)); }

void write_scattering(vec3 origin, vec3 direction, float distance, int copy, vec3 glow) {
    out_ids = ivec4(copy, NONE, 0, 0);
    out_place = vec4(origin + direction * distance, distance);
    out_normal = vec4(0.0);
    out_tint.a = 0.0;
    out_glow = vec4(glow, 0.0);
}

#ifdef DENSITY_GRIDS
void scatter_in_grid(int k, vec3 origin, vec3 direction, float reach) {
    const int STEPS = 16;
    Chord chord = chord_in(k, origin, direction, reach);
    float left = free_depth(2u + 2u * uint(k)), chance = unit(scrambled(noise + 3u + 2u * uint(k))), stride = (chord.leaves - chord.enters) / STEPS;
    for (int j = 0; j < STEPS && stride > 0.0 && left >= 0.0; j++) {
        float depth = density_at(k, chord, chord.enters + (j + chance) * stride) * stride * length(direction);
        if (left < depth) write_scattering(origin, direction, chord.enters + (j + left / depth) * stride, media_boxes[k].copy, media_boxes[k].glow);
        left -= depth;
    }
}
#endif

void main() {
    ivec2 texel = ivec2(gl_FragCoord.xy);
    vec4 start = texelFetch(ray_origin, texel, 0);
    vec3 direction = texelFetch(ray_direction, texel, 0).xyz;
    out_ids = ivec4(NONE);
    out_place = vec4(start.xyz, FAR);
    out_normal = out_glow = vec4(0.0);
    out_tint = vec4(1.0, 1.0, 1.0, 0.0);
    if (!(start.w > 0.0)) return;
    bound = texelFetch(ray_direction, texel, 0).w;
    stopping_flag = max(-int(bound), BOUNCES);
    noise = scrambled(uint(seed) + scrambled(floatBitsToUint(start.x + direction.y) + 3u * floatBitsToUint(start.z + direction.x) + 5u * floatBitsToUint(start.y)));
    find_nearest(start.xyz, direction, start.w);
    if (nearest.instance != NONE) write_surface(start.xyz, direction);
    for (int k = 0; k < 2; k++) out_tint.rgb *= tints[k].a < nearest.distance ? tints[k].rgb : vec3(1.0);
#ifdef MEDIA
    find_media(start.xyz, direction, min(nearest.distance, start.w));
    out_tint.rgb *= exp(-media.optical_depth.rgb - media.optical_depth.a * float(refracts));
    float depth = free_depth(1u);
    vec3 glow = media.optical_depth.a > 0.0 ? read_part(parts, media.part).medium_glow : vec3(0.0);
    // The density is taken to be even from the first medium to the last.
    if (!refracts && depth < media.optical_depth.a)
        write_scattering(start.xyz, direction, mix(media.from, media.to, depth / media.optical_depth.a), media.copy, glow * float(bound > 0.0));
    // A flame stops hardly any rays, so each one that crosses it takes its share of the glow.
    if (bound <= 0.0) out_glow.rgb += glow * (media.optical_depth.a < 0.01 ? media.optical_depth.a : 1.0 - exp(-media.optical_depth.a));
#endif
#ifdef DENSITY_GRIDS
    if (refracts) out_tint.rgb *= through_media_boxes(start.xyz, direction, min(out_place.w, start.w), unit(noise));
    for (int k = 0; k < media_box_count && !refracts; k++) scatter_in_grid(k, start.xyz, direction, min(out_place.w, start.w));
#endif
}
