// A surface's baked light, and the lamps. lightmaps.js and lamps.js fill the tables.

// The sum over the states and layers that are on. Each term is a gain and the number of its pictures.
mat4 fc_lightmap_light(vec2 uv, float strength, vec3 mesh_normal, vec3 normal) {
    vec4 terms = fc_value(FC_TERMS);
    vec3 flat_sum = vec3(0.0);
    vec3 sum = vec3(0.0);
    vec4 directions = FC_NO_DIRECTION * 1e-20;
    float weights = 1e-20;
    for (int t = 0; t < fc_term_count(); t++) {
        if (float(t) < terms.x) {
            vec4 term = fc_value(fc_first_term() + t);
            vec3 light = fc_lightmap(uv, int(term.w)).xyz * term.xyz * strength;
            vec4 direction = fc_lightmap_direction(uv, int(term.w));
            flat_sum += light;
            sum += fc_lightmap_diffuse(light, direction, mesh_normal, normal);
            directions += direction * fc_brightness(light);
            weights += fc_brightness(light);
        }
    }
    return mat4(vec4(sum, 1.0), directions / weights, fc_lightmap_mask(uv, int(terms.y)), vec4(flat_sum, 1.0));
}

// A mirror would show a lamp of no size as an infinitely bright point.
const float FC_LEAST_ROUGHNESS = 0.045;

// A lamp's entries.
// The least kind of baked light that holds it; the mask's channel that replaces its live shadow, or that backs it up;
// and the number of its live shadow.
const int FC_LAMP_SHADOWS = 0;
// Its colour times its intensity, and its kind.
const int FC_LAMP_COLOR = 1;
const int FC_LAMP_ROWS = 2;
// Its radius, whether its falloff is soft, the inverse of its range, and whether its cone's edge is a smoothstep.
const int FC_LAMP_BULB = 5;
// A cone's cosines and stretch, or an area's size.
const int FC_LAMP_SHAPE = 6;
// Its diffuse and specular factors, and the strength of its cookie.
const int FC_LAMP_FACTORS = 7;
// The corner and size of each among the slides; and the cookie's half size and growth.
const int FC_LAMP_PROFILE = 8;
const int FC_LAMP_COOKIE = 9;
const int FC_LAMP_COOKIE_SPREAD = 10;
const int FC_LAMP_SIZE = 11;
const float FC_SUN = 0.0;
const float FC_POINT = 1.0;
const float FC_SPOT = 2.0;
const float FC_AREA = 3.0;
// As the channel that backs a live shadow up, this says that the lamp is a wide sun.
const float FC_WIDE_SUN = 4.0;

int fc_lamp_start(int lamp) {
    return int(fc_value(FC_LAMPS).x) + FC_LAMP_SIZE * lamp;
}

// Its kind, whether it has a profile and a cookie, and the least kind of baked light that holds it. None of these ever
// changes, so a shader that knows its lamps gives them as constants.
vec4 fc_lamp_form(int start) {
    vec2 slides = fc_has_slides() ? vec2(fc_value(start + FC_LAMP_PROFILE).z, fc_value(start + FC_LAMP_COOKIE).z) : vec2(0.0);
    return vec4(fc_value(start + FC_LAMP_COLOR).w, slides, fc_value(start + FC_LAMP_SHADOWS).x);
}

// Baked lamps come last, so that baked surfaces need not look at them.
int fc_lamp_count(mat4 baked) {
    return int(baked[0].w > 0.5 ? fc_value(FC_LAMPS).z : fc_value(FC_LAMPS).y);
}

// How much of a lamp the bake lets through. Well inside its baked shadow, a lamp needs no live one.
float fc_lamp_gate(vec4 shadows, mat4 baked) {
    return baked[0].w >= shadows.x ? 0.0 : fc_masked(baked[2], shadows.y) * min(2.0 * fc_masked(baked[2], shadows.z), 1.0);
}

bool fc_takes_live_shadow(vec4 shadows, mat4 baked) {
    bool is_masked = shadows.y >= 0.0 && baked[0].w > 0.5 && fc_has_mask();
    return shadows.w >= 0.0 && (!is_masked || (shadows.z == FC_WIDE_SUN && baked[2].x > FC_CLEAR_OF_SHADOWS));
}

// The direction to a lamp and its angular radius; and its light on a surface that faces it. Of an area lamp, only
// the part that is in front of `normal` counts.
mat4 fc_arrival(int start, vec4 form, vec3 position, vec3 normal) {
    mat4 rows = fc_value_rows(start + FC_LAMP_ROWS);
    vec4 bulb = fc_value(start + FC_LAMP_BULB);
    vec3 at = fc_place(rows, position);
    vec3 toward = vec3(0.0, 0.0, 1.0);
    vec3 light = fc_value(start + FC_LAMP_COLOR).xyz;
    float sine = bulb.x;
    if (form.x > FC_SUN) {
        vec4 shape = fc_value(start + FC_LAMP_SHAPE);
        float falloff = fc_bulb_falloff(at, bulb.x, bulb.y > 0.5);
        sine = bulb.x * sqrt(falloff);
        toward = -at / (length(at) + 1e-12);
        if (form.x == FC_SPOT) {
            falloff *= fc_cone(at, shape.xy, shape.zw, bulb.w > 0.5, sine);
        }
        if (fc_has_areas() && form.x == FC_AREA) {
            vec3 flux = fc_area_flux(at, shape.xy, fc_turn(rows, normal));
            falloff = length(flux);
            toward = flux / (falloff + 1e-20);
        }
        light *= falloff * fc_range_window(at, bulb.z);
    }
    if (fc_has_slides()) {
        if (form.y > 0.0) {
            vec4 profile = fc_value(start + FC_LAMP_PROFILE);
            light *= fc_slide(profile.xy + profile.zw * fc_profile_uv(at)).x;
        }
        if (form.z > 0.0) {
            vec4 cookie = fc_value(start + FC_LAMP_COOKIE);
            vec4 spread = fc_value(start + FC_LAMP_COOKIE_SPREAD);
            vec2 uv = fc_cookie_uv(at, spread.xy, spread.z);
            vec2 within = form.x == FC_SUN ? fract(uv) : clamp(uv, vec2(0.0), vec2(1.0));
            light *= mix(vec3(1.0), fc_slide(cookie.xy + cookie.zw * within).xyz, fc_value(start + FC_LAMP_FACTORS).z);
        }
    }
    return mat4(vec4((rows * vec4(toward, 0.0)).xyz, sine), vec4(light, 0.0), vec4(0.0), vec4(0.0));
}

// What a lamp gives a surface before its live shadow: its direction, and the least roughness to shade it with; its light;
// and its diffuse and specular factors.
mat4 fc_lamp_light(int start, vec4 form, mat4 baked, vec3 position, vec3 normal) {
    float gate = baked[0].w >= form.w ? 0.0 : fc_lamp_gate(fc_value(start + FC_LAMP_SHADOWS), baked);
    vec4 toward = vec4(0.0);
    vec3 light = vec3(0.0);
    if (gate > 0.0) {
        mat4 arrival = fc_arrival(start, form, position, normal);
        toward = vec4(arrival[0].xyz, sqrt(0.5 * min(arrival[0].w, 1.0)));
        light = arrival[1].xyz * gate;
    }
    return mat4(toward, vec4(light, 0.0), fc_value(start + FC_LAMP_FACTORS), vec4(0.0));
}

// The highlight of the Baked lamps, in the same form.
mat4 fc_baked_lamps_light(mat4 baked, vec3 mesh_normal) {
    vec4 highlight = fc_lightmap_lamp(baked[1], mesh_normal);
    return mat4(vec4(highlight.xyz, 0.316), vec4(baked[3].xyz * highlight.w, 0.0), vec4(0.0, 1.0, 0.0, 0.0), vec4(0.0));
}

// The same for a lamp by its number, with its shadow. Lamp -1 is the Baked lamps. `live` has the live shadows, four in
// each column.
mat4 fc_direct_light(int lamp, mat4 baked, mat4 live, vec3 position, vec3 mesh_normal, vec3 normal) {
    mat4 light = fc_baked_lamps_light(baked, mesh_normal);
    if (lamp >= 0) {
        int start = fc_lamp_start(lamp);
        vec4 shadows = fc_value(start + FC_LAMP_SHADOWS);
        vec4 column = step(abs(vec4(0.0, 1.0, 2.0, 3.0) - vec4(floor(shadows.w / 4.0))), vec4(0.5));
        float seen = fc_takes_live_shadow(shadows, baked) ? fc_masked(live * column, mod(shadows.w, 4.0)) : 1.0;
        mat4 own = fc_lamp_light(start, fc_lamp_form(start), baked, position, normal);
        light = mat4(own[0], own[1] * seen, own[2], own[3]);
    }
    return light;
}

// What to add to `live` for the shadow of that number.
mat4 fc_live_shadow(float number, float seen) {
    vec4 taken = step(abs(vec4(0.0, 1.0, 2.0, 3.0) - vec4(mod(number, 4.0))), vec4(0.5)) * (seen - 1.0);
    vec4 column = step(abs(vec4(0.0, 1.0, 2.0, 3.0) - vec4(floor(number / 4.0))), vec4(0.5));
    return mat4(taken * column.x, taken * column.y, taken * column.z, taken * column.w);
}
