// All that a material may know of the point that it shades, whether that is a fragment or, with RAY_HITS, a ray's hit.
#include "lib/math.glsl"
#ifdef RAY_HITS
#define ATTRIBUTE
#define VARYING
#else
#define VARYING in
#endif
#include "lib/vertex.glsl"

const int CAMERA_RAY = 0, SHADOW_RAY = 1, DIFFUSE_RAY = 2, GLOSSY_RAY = 3, TRANSMISSION_RAY = 4;

// What textures are looked up by, and so needs derivatives.
struct Coordinates {
    // From the eye.
    vec3 offset;
#ifdef UV_SETS
    vec2 uv[UV_SETS];
#endif
#ifdef OBJECT_ROWS
    // In the object's own space.
    vec3 local;
#endif
#ifdef MESH_VALUES
    vec4 attributes[MESH_VALUES];
#endif
};

struct ShadingPoint {
    // The point, and the steps to the next pixel across and up, or across a ray's footprint.
    Coordinates at, dx, dy;
    // The smooth normal and the face's are on the side that is seen. `side` is 1 for the front, and -1 for the back.
    vec3 normal, face, to_eye;
    float side;
    int ray_type;
    vec4 tangent, color;
#ifdef OBJECT_ROWS
    // The top three rows of the object's matrix, then the values that the graph reads of it.
    vec4 object[OBJECT_ROWS];
#endif
};

// Below zero when many samples a pixel do the filtering.
uniform float mip_bias;

#ifdef RAY_HITS
#define DERIVED(value, axis) (value)
#else
#define DERIVED(value, axis) (axis == 0 ? value : axis == 1 ? dFdx(value) : dFdy(value))
#endif

// Axis 0 gives the varyings, and 1 and 2 their derivatives. A hit puts the derivatives in the varyings first.
Coordinates coordinates(int axis) {
    Coordinates c;
    c.offset = DERIVED(v_offset, axis);
#ifdef UV_SETS
    for (int i = 0; i < UV_SETS; i++) c.uv[i] = DERIVED(v_uv[i], axis);
#endif
#ifdef OBJECT_ROWS
    c.local = DERIVED(v_local, axis);
#endif
#ifdef MESH_VALUES
    for (int i = 0; i < MESH_VALUES; i++) c.attributes[i] = DERIVED(v_attributes[i], axis);
#endif
    return c;
}

// From the varyings. `to_eye` may have any length: most materials never need it made a unit vector.
ShadingPoint shading_point(Coordinates dx, Coordinates dy, vec3 face, float side, vec3 to_eye, int ray_type) {
    ShadingPoint p = ShadingPoint(coordinates(0), dx, dy, face, face, safe_normalize(to_eye), side, ray_type, vec4(0.0), vec4(1.0)
#ifdef OBJECT_ROWS
                                  , v_object
#endif
    );
#ifdef HAS_NORMAL
    if (dot(v_normal, v_normal) > 1e-12) p.normal = normalize(v_normal) * side;
    // Seen edge-on, rounding decides which way the derivatives point.
    if (square(max(dot(face, to_eye), 0.0)) < square(0.02) * dot(to_eye, to_eye) && dot(face, p.normal) < 0.0) p.face = -face;
#endif
#ifdef HAS_TANGENT
    p.tangent = v_tangent;
#endif
#ifdef HAS_COLOR
    p.color = v_color;
#endif
    return p;
}

#ifndef RAY_HITS
uniform vec3 forward;
uniform bool orthographic;

ShadingPoint fragment_point(int ray_type) {
    Coordinates dx = coordinates(1), dy = coordinates(2);
    vec3 to_eye = orthographic ? -forward : -v_offset;
#ifdef NO_FACES
    vec3 face = safe_normalize(to_eye);
#else
    vec3 face = safe_normalize(cross(dx.offset, dy.offset));
#endif
    return shading_point(dx, dy, face, gl_FrontFacing ? 1.0 : -1.0, to_eye, ray_type);
}
#endif
