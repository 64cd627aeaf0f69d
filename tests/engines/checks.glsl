// Runs one of the vectors of scripts/devtools/vectors.py through readers/common, in that folder's language.
// A case is a record with its kind, and then its inputs.

vec4 fc_check(int first) {
    float kind = fc_record(first).x;
    vec4 a = fc_record(first + 1);
    vec4 b = fc_record(first + 2);
    vec4 c = fc_record(first + 3);
    vec4 d = fc_record(first + 4);
    mat4 rows = fc_rows(first + 5);
    vec4 result = vec4(-1.0);
    if (kind == 0.0) {
        result = fc_towards(fc_grid_light(0, int(a.w), a.xyz, b.xyz, c.xyz), d.xyz);
    } else if (kind == 1.0) {
        float falloff = fc_bulb_falloff(a.xyz, b.x, b.y > 0.5);
        float cone = fc_cone(a.xyz, c.xy, c.zw, b.w > 0.5, b.x * sqrt(falloff));
        result = vec4(falloff * cone * fc_range_window(a.xyz, b.z), 0.0, 0.0, 0.0);
    } else if (kind == 2.0) {
        result = vec4(fc_area_flux(a.xyz, b.xy, vec3(0.0)), max(dot(fc_area_flux(a.xyz, b.xy, c.xyz), c.xyz), 0.0));
    } else if (kind == 3.0) {
        result = vec4(fc_profile_uv(a.xyz), clamp(fc_cookie_uv(a.xyz, b.xy, b.z), vec2(0.0), vec2(1.0)));
    } else if (kind == 4.0) {
        result = vec4(fc_decal_cover(a.xyz, a.w, b.xy, b.z), 0.0, 0.0, 0.0);
    } else if (kind == 5.0) {
        result = fc_parallax(rows, a.w > 0.5, c.xyz, a.xyz, fc_lobe_direction(b.xyz, d.xyz, b.w), b.w);
    } else if (kind == 6.0) {
        vec4 height = fc_height_fog_span(c.xyz, a.xyz, b.xyz, a.w);
        vec4 volume = fc_fog_volume_span(fc_place(rows, a.xyz), fc_turn(rows, b.xyz), a.w, d.x > 0.5, d.y, d.z);
        float depth = fc_span_depth(height, a.w);
        result = vec4(depth, fc_span_distance(height, 0.5 * depth), fc_span_depth(volume, a.w), 0.0);
    } else if (kind == 7.0) {
        mat4 lobes = fc_round_lobes(a.xyz, b.xyz, a.w);
        result = lobes * vec4(lobes[3].xyz * c.xyz, 0.0);
    } else {
        result = vec4(fc_lightmap_diffuse(vec3(1.0), a, b.xyz, c.xyz).x, fc_lightmap_lamp(a, b.xyz).xyz);
    }
    return result;
}
