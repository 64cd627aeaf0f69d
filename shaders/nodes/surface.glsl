// The nodes that read the surface. A graph works in Blender's world, which is +Z up and in the scene's own units.
// `shift` moves the point across its footprint, for a bump or an image's filter.

ShadingPoint point;

layout(std140) uniform NodeCamera { mat4 node_camera_from_world, node_window_from_world; };

vec3 to_blender(vec3 v) { return vec3(v.x, -v.z, v.y); }
vec3 from_blender(vec3 v) { return vec3(v.x, v.z, -v.y); }
// Every graph's first number.
float metres_per_unit() { return node_numbers[0].x; }

mat4x3 blender_matrix(mat3x4 rows) { return transpose(mat3x4(rows[0], -rows[2], rows[1])) / metres_per_unit(); }
mat4x3 world_from_object() { return blender_matrix(mat3x4(point.object[0], point.object[1], point.object[2])); }

mat4x3 world_from_camera() {
    mat4 pose = transpose(inverse(node_camera_from_world));
    mat4x3 placed = blender_matrix(mat3x4(pose[0], pose[1], pose[2]));
    // A camera's own space looks along +Z in Cycles.
    return mat4x3(normalize(placed[0]), normalize(placed[1]), -normalize(placed[2]), placed[3]);
}

// `kind` is a point, a vector or a normal.
vec3 transformed(mat4x3 m, int kind, vec3 v) { return kind == 2 ? safe_normalize(v * inverse(mat3(m))) : m * vec4(v, float(kind == 0)); }
vec3 untransformed(mat4x3 m, int kind, vec3 v) { return kind == 2 ? safe_normalize(v * mat3(m)) : inverse(mat3(m)) * (kind == 0 ? v - m[3] : v); }
vec3 from_object(const int kind, vec3 v) { return transformed(world_from_object(), kind, v); }
vec3 to_object(const int kind, vec3 v) { return untransformed(world_from_object(), kind, v); }
vec3 from_camera(const int kind, vec3 v) { return transformed(world_from_camera(), kind, v); }
vec3 to_camera(const int kind, vec3 v) { return untransformed(world_from_camera(), kind, v); }

vec3 object_position(vec2 shift) { return point.at.local + point.dx.local * shift.x + point.dy.local * shift.y; }
vec3 world_position(vec2 shift) { return from_object(0, object_position(shift)); }
vec3 object_location() { return world_from_object()[3]; }
vec4 object_value(const int row) { return point.object[3 + row]; }
vec3 smooth_normal() { return to_blender(point.normal); }
vec3 true_normal() { return to_blender(point.face); }
vec3 incoming() { return to_blender(point.to_eye); }
float backfacing() {
#ifndef RAY_HITS
    // A shadow map looks from the lamp, and a shadow ray comes from the other side.
    if (point.ray_type == SHADOW_RAY) return float(point.side > 0.0);
#endif
    return float(point.side < 0.0);
}
// A bit for each of the ray types that count.
float is_ray(const int types) { return float(types >> point.ray_type & 1); }
float ray_length() { return length(point.at.offset) / metres_per_unit(); }

vec3 window_position(vec3 position) {
    vec4 clip = node_window_from_world * vec4(from_blender(position) * metres_per_unit(), 1.0);
    return vec3(0.5 + 0.5 * clip.xy / clip.w, 0.0);
}

// glTF's v is Blender's 1 - v.
vec3 uv_map(vec2 shift, const int set) { return vec3(vec2(0.0, 1.0) + vec2(1.0, -1.0) * (uv_set(point, set) * vec3(1.0, shift)), 0.0); }

vec4 mesh_attribute(vec2 shift, const int number) {
    return point.at.attributes[number] + point.dx.attributes[number] * shift.x + point.dy.attributes[number] * shift.y;
}

// In the object's space, and of the face's front: where u grows, where v grows, and the normal.
mat3 uv_frame(int set) { return tangent_frame(point.dx.local, point.dy.local, uv_set(point, set), to_object(2, smooth_normal()) * point.side); }
vec3 uv_tangent(const int set) { return uv_frame(set)[0]; }

vec3 radial_tangent(const int axis, vec3 generated) {
    vec3 p = generated - 0.5;
    return axis == 0 ? vec3(0.0, -p.z, p.y) : axis == 1 ? vec3(-p.z, 0.0, p.x) : vec3(-p.y, p.x, 0.0);
}

vec3 world_tangent(vec3 tangent) { return cross(smooth_normal(), safe_normalize(cross(from_object(2, tangent), smooth_normal()))); }
vec3 or_else(vec3 normal, vec3 fallback) { return dot(normal, normal) > 0.5 ? normal : fallback; }

vec3 normal_map_tangent(const int set, const int green_down, vec3 color, float strength) {
    vec3 n = (2.0 * color - 1.0) * vec3(strength, green_down == 1 ? -strength : strength, 1.0);
    n.z = mix(1.0, n.z, saturate(strength));
    return or_else(from_object(2, uv_frame(set) * n) * point.side, smooth_normal());
}

vec3 normal_map_fixed(const int in_object, const int y_down, const int z_down, vec3 color, float strength) {
    vec3 n = (2.0 * color - 1.0) * vec3(1.0, 1.0 - 2.0 * vec2(y_down, z_down));
    n = point.side * (in_object == 1 ? from_object(2, n) : safe_normalize(n));
    return or_else(safe_normalize(mix(smooth_normal(), n, max(strength, 0.0))), smooth_normal());
}

// Mikkelsen's surface gradient (2010). `heights` are at the point, and `width` across and up its footprint.
vec3 bump(vec3 heights, float width, float strength, float distance, vec3 normal) {
    vec3 across = from_object(1, point.dx.local), up = from_object(1, point.dy.local);
    float size = inversesqrt(max(dot(across, across) + dot(up, up), 1e-36));
    vec3 x = cross(up * size, normal), y = cross(normal, across * size);
    float area = dot(across * size, x);
    vec3 slope = ((heights.y - heights.x) * x + (heights.z - heights.x) * y) * (size * distance * sign(area));
    return or_else(safe_normalize(mix(normal, or_else(safe_normalize(width * abs(area) * normal - slope), normal), max(strength, 0.0))), normal);
}

vec3 displacement(const int in_object, float height, float midlevel, float scale, vec3 normal) {
    return (height - midlevel) * scale * (in_object == 1 ? from_object(1, to_object(2, normal)) : normal);
}

// The node's Y is along the normal.
vec3 from_tangent_space(const int set, vec3 v) { return from_object(1, uv_frame(set) * v.xzy); }

float fresnel(float ior, vec3 normal) { return fresnel_dielectric(dot(incoming(), normal), pow(max(ior, 1e-5), point.side)); }
float layer_fresnel(float blend, vec3 normal) { return fresnel(1.0 / max(1.0 - blend, 1e-5), normal); }

float layer_facing(float blend, vec3 normal) {
    blend = clamp(blend, 0.0, 1.0 - 1e-5);
    return 1.0 - pow(max(abs(dot(incoming(), normal)), 1e-9), blend < 0.5 ? 2.0 * blend : 0.5 / (1.0 - blend));
}

float light_falloff(const int power, float strength, float smoothing) {
    float squared = square(ray_length());
    return strength * pow(max(squared, 1e-20), 0.5 * float(power)) * (smoothing > 0.0 ? squared / (smoothing + squared) : 1.0);
}

// `number` is the attribute that holds the point's barycentric coordinates.
float wireframe(vec2 shift, const int number, const int in_pixels, float size) {
    vec3 across = from_object(1, point.dx.local), up = from_object(1, point.dy.local);
    mat2 metric = inverse(mat2(dot(across, across), dot(across, up), dot(across, up), dot(up, up)));
    vec3 x = point.dx.attributes[number].xyz, y = point.dy.attributes[number].xyz;
    vec3 gaps = mesh_attribute(shift, number).xyz * inversesqrt(metric[0].x * x * x + 2.0 * metric[0].y * x * y + metric[1].y * y * y);
    float pixel = 0.5 * (length(cross(across, incoming())) + length(cross(up, incoming())));
    return float(min3(gaps) < 0.5 * size * (in_pixels == 1 ? pixel : 1.0));
}
