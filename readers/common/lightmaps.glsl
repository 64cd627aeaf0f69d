// Directional lightmaps and the shadow mask. `baked` is a texel of the lightmap's picture and `direction` one of its
// direction map. `mesh_normal` is the normal before any normal map.

// How the light grows with the normal, as a share of the picture's.
vec3 fc_lightmap_gradient(vec4 direction) {
    vec3 root = (direction.xyz * 255.0 - vec3(128.0)) / 127.0;
    return 4.0 * root * abs(root);
}

// The share of the picture's light that Baked lamps send from one direction.
float fc_lightmap_lamp_share(vec4 direction) {
    return 2.0 * (1.0 - direction.w);
}

// Irradiance over pi.
vec3 fc_lightmap_diffuse(vec3 baked, vec4 direction, vec3 mesh_normal, vec3 normal) {
    return baked * max(1.0 + dot(fc_lightmap_gradient(direction), normal - mesh_normal), 0.0);
}

// The Baked lamps as one distant lamp, which gives a highlight only: the direction to it, and what multiplies `baked` to
// give the irradiance on a surface that faces it.
vec4 fc_lightmap_lamp(vec4 direction, vec3 mesh_normal) {
    float share = fc_lightmap_lamp_share(direction);
    vec3 gradient = fc_lightmap_gradient(direction);
    vec3 to_lamp = normalize(gradient + mesh_normal * (max(share, 1e-4) - dot(gradient, mesh_normal)));
    return vec4(to_lamp, share < 0.01 ? 0.0 : FC_PI * share / max(dot(mesh_normal, to_lamp), 0.1));
}

// How much of a lamp's light arrives, by the shadow mask. Its `channel` is from 0 to 3, and any other leaves it whole.
float fc_masked(vec4 mask, float channel) {
    return 1.0 - dot(vec4(1.0) - mask, step(abs(vec4(0.0, 1.0, 2.0, 3.0) - vec4(channel)), vec4(0.5)));
}

// A shadow map's edge is too hard for a sun that is wider than this, so its shadows are the mask's. Where the mask is
// above the second number, the live shadow still adds those of what moves.
const float FC_WIDE_SUN_RAD = 0.05;
const float FC_CLEAR_OF_SHADOWS = 0.98;

// A surface's baked light is a mat4: its colour for the shading normal, with 0 for none, 1 for a bake and 2 for one that
// holds the point lamps too; the direction map's texel; the shadow mask's; and its colour for the mesh's own normal.
const vec4 FC_NO_DIRECTION = vec4(0.50196078, 0.50196078, 0.50196078, 1.0);

mat4 fc_vertex_light(vec4 light) {
    return mat4(vec4(light.xyz, floor(light.w + 0.5)), FC_NO_DIRECTION, vec4(1.0), light);
}
