// What Footcandle's own shaders give for each case of vectors.py. tests/engines/checks.glsl is its twin for the readers.
#include "lib/ambient.glsl"
#include "lib/decals.glsl"
#include "lib/fog.glsl"
#include "lib/lights.glsl"

uniform sampler2D cases;
out vec4 out_color;

void main() {
    int number = int(gl_FragCoord.x), first = 8 * number;
    float kind = entry(cases, first).x;
    vec4 a = entry(cases, first + 1), b = entry(cases, first + 2), c = entry(cases, first + 3), d = entry(cases, first + 4);
    mat3x4 rows = mat3x4(entry(cases, first + 5), entry(cases, first + 6), entry(cases, first + 7));
    int lamp = int(entry(cases, first).y);
    if (kind == 0.0) {
        out_color = towards(indirect_at(a.xyz, b.xyz, c.xyz), d.xyz);
    } else if (kind == 1.0) {
        out_color = vec4(arrival(lamp, a.xyz, normalize(-a.xyz)).facing_irradiance, 0.0, 0.0, 0.0);
    } else if (kind == 2.0) {
        Arrival light = arrival(lamp, a.xyz, vec3(0.0, 0.0, 1.0));
        out_color = vec4(light.direction * light.irradiance / light.direction.z, arrival(lamp, a.xyz, c.xyz).irradiance) * light.color.r;
    } else if (kind == 3.0) {
        // The first profile is gamma and the second is C. The cookie's red and green are its own coordinates.
        out_color = vec4(profile_intensity(lamp, normalize(a.xyz)), profile_intensity(lamp + 1, normalize(a.xyz)), cookie_tint(lamp, a.xyz, false).rg);
    } else if (kind == 4.0) {
        Decal decal;
        decal.axis = vec3(0.0, 0.0, 1.0);
        decal.opacity = 1.0;
        decal.angle_cosines = b.xy;
        decal.edge_fade = b.z;
        out_color = vec4(decal_cover(decal, a.xyz, vec3(0.0, 0.0, a.w)), 0.0, 0.0, 0.0);
    } else if (kind == 5.0) {
        ReflectionProbe probe;
        probe.parallax = rows;
        probe.parallax_shape = a.w;
        probe.position = c.xyz;
        Surface s;
        s.normal = b.xyz;
        s.to_eye = d.xyz;
        s.alpha = b.w * b.w;
        float roughness = b.w;
        out_color.xyz = projected(probe, a.xyz, lobe_direction(s), roughness);
        out_color.w = roughness;
    } else if (kind == 6.0) {
        ray = Ray(a.xyz, b.xyz, 0.0, a.w, vec3(0.0));
        add_height_fog(a.w);
        add_fog_volume(FogVolume(rows, vec3(1.0), d.y, d.z, d.x));
        float depth = optical_depth(stretches[0], a.w);
        out_color = vec4(depth, place_of(stretches[0], 0.5 * depth), stretch_count > 1 ? optical_depth(stretches[1], a.w) : 0.0, 0.0);
    } else if (kind == 7.0) {
        RoundLobes own = round_lobes(a.xyz, b.xyz, a.w);
        out_color = own.lobes * (own.shares * c.xyz);
    }
}
