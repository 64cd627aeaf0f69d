// Lamps, as the sidecar's emitters define them. `at` is the lit point in the lamp's frame, where it shines along -Z.

// Irradiance on a surface that faces a point or spot lamp, for each unit of intensity.
float fc_bulb_falloff(vec3 at, float radius, bool is_soft) {
    return 1.0 / max(dot(at, at) + (is_soft ? radius * radius : 0.0), max(radius * radius, 1e-12));
}

// KHR_lights_punctual's fade towards a lamp's range. With no range, its inverse is 0.
float fc_range_window(vec3 at, float inverse_range) {
    float share = dot(at, at) * inverse_range * inverse_range;
    return fc_saturate(1.0 - share * share);
}

// A spot's mask. `cosines` are those of the inner and outer angles, and `sine` is that of the bulb's radius as the point
// sees it, which softens the edge.
float fc_cone(vec3 at, vec2 cosines, vec2 stretch, bool is_smoothstep, float sine) {
    float cosine = -normalize(at / vec3(stretch, 1.0)).z;
    float edge = cosines.x - cosines.y;
    float width = sqrt(edge * edge + 5.0 * sine * sine * (1.0 - cosine * cosine) + 1e-13);
    float t = fc_saturate(0.5 + (cosine - 0.5 * (cosines.x + cosines.y)) / width);
    return t * t * (is_smoothstep ? 3.0 - 2.0 * t : 1.0);
}

// One edge's term in Lambert's formula for the light of a polygon.
vec3 fc_edge_flux(vec3 a, vec3 b) {
    vec3 axis = cross(a, b - a);
    float sine = length(axis) + 1e-12;
    return axis * (atan(sine, dot(a, b)) / sine);
}

// That term for the part of an edge that is above the horizon of `up`; and where the edge sets, and where it rises.
mat4 fc_edge_above(vec3 a, vec3 b, vec3 up) {
    vec2 heights = vec2(dot(a, up), dot(b, up));
    vec2 shown = step(vec2(0.0), heights);
    vec3 cut = mix(a, b, abs(heights.x) / (abs(heights.x) + abs(heights.y) + 1e-13));
    vec3 flux = fc_edge_flux(normalize(shown.x > 0.5 ? a : cut), normalize(shown.y > 0.5 ? b : cut));
    return mat4(vec4(flux, 0.0), vec4(cut * max(shown.x - shown.y, 0.0), 0.0), vec4(cut * max(shown.y - shown.x, 0.0), 0.0), vec4(0.0));
}

// The irradiance vector of a rectangle, for each unit of intensity. It points at the middle of the light that is above
// the horizon of `up`, which is the surface's normal in the lamp's frame. With an `up` of zero, all of the lamp counts.
vec3 fc_area_flux(vec3 at, vec2 size, vec3 up) {
    vec3 a = vec3(0.5 * size, 0.0) - at;
    vec3 b = vec3(vec2(-0.5, 0.5) * size, 0.0) - at;
    vec3 c = vec3(-0.5 * size, 0.0) - at;
    vec3 d = vec3(vec2(0.5, -0.5) * size, 0.0) - at;
    mat4 edges = fc_edge_above(a, b, up) + fc_edge_above(b, c, up) + fc_edge_above(c, d, up) + fc_edge_above(d, a, up);
    vec3 along_horizon = fc_edge_flux(normalize(edges[1].xyz + vec3(1e-9)), normalize(edges[2].xyz + vec3(1e-9)));
    vec3 near = (edges[0].xyz + along_horizon) / (2.0 * size.x * size.y);
    // Far away those terms cancel to less than a float's precision.
    float distance2 = dot(at, at);
    vec3 flux = distance2 > 100.0 * dot(size, size) ? at * (at.z / (distance2 * distance2)) : near;
    return at.z < 0.0 ? flux : vec3(0.0);
}

// In a luminaire's table: gamma from the lamp's axis, and C from its +X towards its +Y, each from 0 to 1.
vec2 fc_profile_uv(vec3 at) {
    return vec2(atan(length(at.xy), -at.z) / FC_PI, fract(atan(at.y, at.x + 1e-13) / (2.0 * FC_PI)));
}

// From the top left of a cookie, which has `half_size` at the lamp and widens by `growth` with each metre from it.
vec2 fc_cookie_uv(vec3 at, vec2 half_size, float growth) {
    return vec2(0.5) + vec2(at.x, -at.y) / (2.0 * (half_size + vec2(growth * max(-at.z, 1e-9))));
}
