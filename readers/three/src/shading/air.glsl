// Fog between the eye and a surface. It scatters the light of the grids, the world and the lamps once, with no shadows.

// A fog volume's entries are three rows; its colour and density; and whether it is a box, with its softness.
const int FC_FOG_VOLUME_SIZE = 5;

// The mean light that a span scatters to the eye, over its albedo and over the share of the ray that it stops.
vec3 fc_span_light(vec4 span, float stopped, vec3 eye, vec3 direction, float noise) {
    vec3 sky = 0.5 * (fc_world_matt(vec3(0.0, 1.0, 0.0)) + fc_world_matt(vec3(0.0, -1.0, 0.0)));
    vec3 sum = vec3(0.0);
    for (int k = 0; k < 3; k++) {
        vec3 point = eye + direction * fc_span_distance(span, -log(1.0 - stopped * (float(k) + 0.5) / 3.0));
        vec4 around = fc_towards(fc_grid_light(0, int(fc_value(FC_OPTIONS).x), point, -direction, vec3(0.0)), vec3(0.0));
        sum += (around.xyz + sky * around.w) / 3.0;
    }
    float end_m = fc_span_distance(span, 8.0);
    for (int lamp = 0; lamp < int(fc_value(FC_LAMPS).y); lamp++) {
        int start = fc_lamp_start(lamp);
        vec4 form = fc_lamp_form(start);
        bool is_sun = form.x == FC_SUN;
        mat4 rows = fc_value_rows(start + FC_LAMP_ROWS);
        vec3 at = fc_place(rows, eye);
        vec3 along = fc_turn(rows, direction);
        float nearest_m = -dot(at, along);
        float gap_m = max(length(at + along * nearest_m), max(fc_value(start + FC_LAMP_BULB).x, 1e-3));
        vec2 angles = vec2(atan(span.x - nearest_m, gap_m), atan(end_m - nearest_m, gap_m));
        // The points are even in angle as the lamp sees them, which cancels its falloff (Kulla and Fajardo 2012).
        for (int k = 0; k < (is_sun ? 1 : 8); k++) {
            float beyond_m = gap_m * tan(mix(angles.x, angles.y, (float(k) + noise) / 8.0));
            float at_m = is_sun ? span.x : clamp(nearest_m + beyond_m, span.x, end_m);
            float density = span.z * exp(min(span.w * (span.x - at_m), 50.0) - fc_span_depth(span, at_m));
            float weight = is_sun ? 1.0 : density * (gap_m + beyond_m * beyond_m / gap_m) * (angles.y - angles.x) / (8.0 * stopped);
            mat4 arrival = fc_arrival(start, form, eye + direction * at_m, vec3(0.0));
            sum += arrival[1].xyz * (weight * fc_fog_phase(dot(arrival[0].xyz, direction), fc_value(FC_EVEN_FOG).w));
        }
    }
    return sum;
}

// The colour that is seen through the air. `pixel` only places the lamps' samples.
vec3 fc_through_air(vec3 color, vec3 eye, vec3 direction, float distance_m, vec2 pixel) {
    vec4 even = fc_value(FC_EVEN_FOG);
    vec4 volumes = fc_value(FC_FOG_VOLUMES);
    vec4 even_span = vec4(even.y, min(distance_m, even.z), even.x, 0.0);
    vec4 height_span = fc_height_fog_span(fc_value(FC_HEIGHT_FOG).xyz, eye, direction, even_span.y);
    // Jimenez's interleaved gradient noise.
    float noise = fract(52.9829189 * fract(dot(pixel, vec2(0.06711056, 0.00583715))));
    vec4 scattered = vec4(0.0, 0.0, 0.0, 1e-20);
    float passed = 1.0;
    for (int s = -2; s < int(volumes.y); s++) {
        vec4 span = s == -2 ? even_span : height_span;
        vec3 albedo = fc_value(FC_FOG_COLOR).xyz;
        if (s >= 0) {
            int start = int(volumes.x) + FC_FOG_VOLUME_SIZE * s;
            mat4 rows = fc_value_rows(start);
            vec4 medium = fc_value(start + 3);
            vec4 shape = fc_value(start + 4);
            span = fc_fog_volume_span(fc_place(rows, eye), fc_turn(rows, direction), distance_m, shape.x > 0.5, medium.w, shape.y);
            albedo = medium.xyz;
        }
        float stopped = 1.0 - exp(-fc_span_depth(span, distance_m));
        if (stopped > 1e-5) {
            float weight = stopped * exp(-fc_span_depth(even_span, span.x) - fc_span_depth(height_span, span.x));
            scattered += vec4(albedo * fc_span_light(span, stopped, eye, direction, noise), 1.0) * weight;
            passed *= 1.0 - stopped;
        }
    }
    return mix(scattered.xyz / scattered.w, color, passed);
}

// What a pixel shows: its colour, or the light that falls on it.
vec3 fc_in_view(vec3 color, vec3 irradiance) {
    return fc_value(FC_OPTIONS).z > 0.5 ? irradiance : color;
}
