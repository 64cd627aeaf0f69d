// How much of a cosine lobe a flat lamp covers.
#include "lib/math.glsl"

// An arc's part in Lambert's formula for a polygon, times 2 pi. `a` and `b` are unit vectors.
vec3 arc_flux(vec3 a, vec3 b) {
    // theta / sin(theta), from the polynomial for acos in Abramowitz and Stegun 4.4.45.
    float c = dot(a, b), x = abs(c);
    float acute = (1.5707288 + x * (-0.2121144 + x * (0.0742610 - 0.0187293 * x))) * inversesqrt(1.0 + x);
    return cross(a, b - a) * (c > 0.0 ? acute : PI * inversesqrt(max(1.0 - c * c, 1e-10)) - acute);
}

// The vector form factor of the part of a lamp that lies above the horizon of `up`.
// Its component along `up` is the share of the cosine lobe covered; it points at the middle of that light.
// The lamp's corners are centre + x cos + y sin. An ellipse is drawn as an octagon of the same area.
vec3 form_factor(vec3 up, vec3 centre, vec3 x, vec3 y, bool ellipse) {
    float turn = ellipse ? 0.70710678 : 0.0, sine = ellipse ? 0.70710678 : 1.0;
    vec2 corner = ellipse ? vec2(0.97368, 0.40331) : vec2(1.0);
    vec3 sum = vec3(0.0), setting = up, rising = up;
    vec3 a = safe_normalize(centre + x * corner.x + y * corner.y);
    for (int i = 0; i < (ellipse ? 8 : 4); i++) {
        corner = vec2(corner.x * turn - corner.y * sine, corner.x * sine + corner.y * turn);
        vec3 b = safe_normalize(centre + x * corner.x + y * corner.y);
        float height_a = dot(a, up), height_b = dot(b, up);
        vec3 crossing = safe_normalize(a * abs(height_b) + b * abs(height_a));
        bool a_up = height_a > 0.0, b_up = height_b > 0.0;
        sum += arc_flux(a_up ? a : crossing, b_up ? b : crossing);
        setting = a_up && !b_up ? crossing : setting;
        rising = b_up && !a_up ? crossing : rising;
        a = b;
    }
    sum += arc_flux(setting, rising);
    return sum * (sign(dot(sum, up)) / (2.0 * PI));
}

// The same for a lamp whose radiance falls off as max(tan_spread - tan(angle), 0), by quadrature.
// Everything is in the lamp's frame, where `at` is the lit point and the lamp shines along -Z.
// The nodes are even in angle and cover only what the cone lets through, so the sum is smooth and needs few.
vec3 spread_form_factor(vec3 up, vec3 at, vec2 half_size, bool ellipse, float tan_spread) {
    const vec2 GAUSS[6] = vec2[](vec2(0.033765, 0.085662), vec2(0.169395, 0.180381), vec2(0.380690, 0.233957),
                                 vec2(0.619310, 0.233957), vec2(0.830605, 0.180381), vec2(0.966235, 0.085662));
    float height = -at.z, reach = height * tan_spread;
    vec2 fan = atan(clamp(vec2(-half_size.x, half_size.x) - at.x, -reach, reach) / height);
    vec3 sum = vec3(0.0);
    for (int i = 0; i < 6; i++) {
        float x = height * tan(mix(fan.x, fan.y, GAUSS[i].x)), slant = length(vec2(x, height));
        float chord = half_size.y * (ellipse ? sqrt(saturate(1.0 - square((x + at.x) / half_size.x))) : 1.0);
        float row_reach = sqrt(max(reach * reach - x * x, 0.0));
        vec2 ends = clamp(vec2(-chord, chord) - at.y, -row_reach, row_reach);
        vec2 sines = ends * inversesqrt(ends * ends + slant * slant);
        for (int j = 0; j < 6; j++) {
            float sine = mix(sines.x, sines.y, GAUSS[j].x);
            vec3 l = vec3(vec2(x, height) * (sqrt(max(1.0 - sine * sine, 0.0)) / slant), sine).xzy;
            float radiance = max(tan_spread - length(l.xy) / l.z, 0.0) * step(0.0, dot(l, up));
            sum += l * (radiance * GAUSS[i].y * GAUSS[j].y * (sines.y - sines.x));
        }
    }
    return sum * ((fan.y - fan.x) / PI);
}
