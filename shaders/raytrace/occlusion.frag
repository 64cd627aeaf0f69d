// What is left of each shadow ray's weight at its end. Alpha is one over the distance of a surface that stops most of the
// light, or 0. With VISIBILITY the weight is 1, and alpha is NONE unless it `finds_blockers`. A ray then may start under
// the skin of a smooth mesh, and has that face's normal in the place of its weight.
#include "raytrace/traversal.glsl"
#include "lib/media_boxes.glsl"

// Alpha is the strength of the ray's shadow. That of its direction is its lamp, or NONE.
uniform sampler2D ray_weight;
// For each class of visibility and each lamp, whether it blocks that.
uniform sampler2D blocker_links;
// The flag of the parts that block these rays.
uniform int blocking_flag;
uniform bool finds_blockers;

out vec4 out_light;

vec3 through = vec3(1.0);
int lamp;
vec3 skin = vec3(0.0);
// The two triangles along an edge may both be met, one after the other.
float last_distance = 0.0;

bool visit(Crossing crossing, vec3 direction, inout float reach) {
#ifdef VISIBILITY
    if (skin != vec3(0.0) && abs(dot(safe_normalize(world_normal(crossing)), skin)) > 0.4 && dot(world_normal(crossing), direction) * dot(world_normal(crossing), skin) > 0.0) {
        // It has come out through a neighbouring face, and not through the far side of a wall.
        skin = vec3(0.0);
        return false;
    }
#endif
#if defined(FILTERS) || defined(SHADOW_LINKS)
    Part part = read_part(parts, crossing.part);
    if ((part.flags & blocking_flag) == 0) return false;
#ifdef SHADOW_LINKS
    if (lamp != NONE && entry(blocker_links, part.visibility_class * BATCH_LIGHTS + lamp).x == 0.0) return false;
#endif
    if ((part.flags & HAS_HOLES) != 0) {
        if (abs(crossing.distance - last_distance) > 1e-6 * last_distance) through *= passing(crossing, part, direction);
        last_distance = crossing.distance;
        if (max3(through) > 1e-4) return false;
    }
#endif
    through = vec3(0.0);
    last_distance = crossing.distance;
    return true;
}

void main() {
    ivec2 texel = ivec2(gl_FragCoord.xy);
    vec4 start = texelFetch(ray_origin, texel, 0), direction = texelFetch(ray_direction, texel, 0), weight = texelFetch(ray_weight, texel, 0);
    lamp = int(direction.w);
#ifdef VISIBILITY
    skin = weight.xyz;
    weight.rgb = vec3(1.0);
#endif
    float reach = start.w;
    traverse(start.xyz, direction.xyz, 0.0, reach, false);
    if (skin != vec3(0.0)) through = vec3(0.0);
    float passed = max3(through);
#ifdef MEDIA
    if (start.w > 0.0 && passed > 0.0) {
        find_media(start.xyz, direction.xyz, start.w);
        through *= exp(-media.optical_depth.rgb - media.optical_depth.a);
    }
#endif
#ifdef DENSITY_GRIDS
    if (start.w > 0.0 && passed > 0.0) through *= through_media_boxes(start.xyz, direction.xyz, start.w, pixel_noise(gl_FragCoord.xy));
#endif
    out_light = vec4(weight.rgb * mix(vec3(1.0), through, weight.a), passed > 0.5 ? 0.0 : 1.0 / (last_distance * length(direction.xyz) + 1e-9));
#ifdef VISIBILITY
    if (!finds_blockers) out_light.a = NONE;
#endif
}
