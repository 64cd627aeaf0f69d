// The table of values, which holds all that is small or changes. It is read by the hook `vec4 fc_value(int i)`.
// The files of this folder are in the language of readers/common, and join its functions to this reader's tables.

// The first of each list, and its length. A lamp's list has a third number: its length on baked surfaces.
const int FC_LAMPS = 0;
const int FC_FOG_VOLUMES = 1;
// How many terms of the mix are on, and the layer of the shadow mask.
const int FC_TERMS = 2;
// The world's colour, where it has no picture.
const int FC_PLAIN_WORLD = 3;
// The number of volumes; the least ambient light; and whether lux is shown.
const int FC_OPTIONS = 4;
// The panoramas' height in texels, and what multiplies them.
const int FC_PANORAMAS = 5;
// Density, start, end and anisotropy; density, base and falloff; and the colour.
const int FC_EVEN_FOG = 6;
const int FC_HEIGHT_FOG = 7;
const int FC_FOG_COLOR = 8;
// Three rows that take three.js's world to the sidecar's.
const int FC_PLACE = 9;
// Two backgrounds, each three rows and a tint. The first tint's fourth number is the blur.
const int FC_SKIES = 12;
const int FC_FIRST_LIST = 20;

mat4 fc_value_rows(int first) {
    return mat4(fc_value(first), fc_value(first + 1), fc_value(first + 2), vec4(0.0));
}

vec3 fc_scene_point(vec3 point) {
    return fc_place(fc_value_rows(FC_PLACE), point);
}

vec3 fc_scene_direction(vec3 direction) {
    return normalize(fc_turn(fc_value_rows(FC_PLACE), direction));
}

vec3 fc_world_direction(vec3 direction) {
    return normalize((fc_value_rows(FC_PLACE) * vec4(direction, 0.0)).xyz);
}
