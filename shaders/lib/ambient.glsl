// All the light on a surface that does not come straight from lamps: the world, volumes, baked light, probes and mirrors.
#include "lib/baked.glsl"
#include "lib/brdf.glsl"
#include "lib/mirrors.glsl"
#include "lib/reflections.glsl"
#include "lib/volumes.glsl"
#include "lib/world_lobe.glsl"

// Each is 1 or 0. The second says that no probe is the author's, and the third that this is a probe's picture.
uniform float has_grids, automatic_probes, for_probe;
uniform float floor_light;
// Where the records have the probe that each class of receiver is tied to.
uniform int tied_probes;

struct Ambient {
    // What multiplies the surface's diffuse and its specular albedo.
    vec3 diffuse, specular;
    // A colour that says which probes it reflects.
    vec3 tag;
};

Indirect grid_light_at(vec3 position, vec3 face, vec3 to_eye) {
#ifdef VOLUMES
    return indirect_at(position, face, to_eye);
#else
    return Indirect(vec4(0.0, 0.0, 0.0, 1.0), mat3x4(0.0));
#endif
}

Indirect grid_light(Surface s) { return grid_light_at(s.position, s.face, s.to_eye * abs(s.depth_m)); }

// The middle of the lobe, which leaves the mirror direction for the normal as roughness grows (Lagarde and de Rousiers 2014).
vec3 lobe_direction(Surface s) {
    vec3 mirror = reflect(-s.to_eye, s.normal);
    return normalize(mix(s.normal, mirror, (1.0 - s.alpha) * (sqrt(1.0 - s.alpha) + s.alpha)));
}

float brightness(vec3 color) { return dot(color, LUMINANCE) + 1e-20; }

// What multiplies a probe's picture on a surface that gets `ratios` of the probe's own diffuse light, or `level` in all.
// A gloss takes the pattern from the probe, and the colour and the darkness from its own light. A mirror takes all from
// the probe, unless it is far darker, and so in a hollow.
vec3 probe_dimming(vec3 ratios, float level, float roughness) {
    return mix(vec3(min(4.0 * level, 1.0)), min(ratios / max(level, 1.0), 2.0), smoothstep(0.0, 0.25, roughness));
}

// `factors` scale the world's light and its reflection. A baked surface does not read `grid`.
Ambient ambient_light(Surface s, Indirect grid, Baked baked, vec2 factors, int receiver_class) {
    float roughness = sqrt(s.alpha), wideness = smoothstep(0.35, 0.6, roughness), in_the_open = 0.0;
    bool is_baked = baked.kind != NOT_BAKED;
    RoundLobes lobes = RoundLobes(mat3x4(0.0), vec3(0.0));
    vec3 sky = vec3(0.0), sky_ahead = vec3(0.0);
    // Most of a lightmapped room is rough enough to need none of these.
    if (!is_baked || wideness * automatic_probes < 1.0) {
        lobes = round_lobes(s.normal, s.to_eye, roughness);
        sky = world_diffuse(s.normal) * factors.x;
        sky_ahead = world_in_lobes(lobes) * (factors.x * factors.y);
    }
    Ambient light = Ambient(baked.light, vec3(0.0), vec3(0.1));
    // The light that reflections stand for. Baked lamps have their own highlight.
    vec3 around = baked.light * (1.0 - baked.lamp_share);
    if (is_baked) {
        // A sharp lobe shows as much of the world as the bake has light for. A wide one shows the bake's own light.
        vec3 sharp = sky_ahead * min(around / (sky + 1e-20), 1.0) + max(around - sky, 0.0) * smoothstep(0.1, 0.5, roughness);
        // In a probe's own picture no probe corrects this, and a mirror deep in a room would show the sky.
        sharp = mix(sharp, around, for_probe * (1.0 - smoothstep(0.05, 0.25, brightness(around) / brightness(sky))));
        light.specular = mix(sharp, around, wideness);
    } else {
        vec4 above = towards(grid, s.normal);
        // Where the whole world shows above a surface it shows in every direction, which a gradient cannot say.
        in_the_open = smoothstep(0.75, 0.95, above.a) * has_grids;
        vec4 ahead = mix(towards(grid, lobe_direction(s)), above, in_the_open);
        light.diffuse = above.rgb + sky * above.a;
        light.specular = ahead.rgb + sky_ahead * ahead.a;
    }
#ifdef REFLECTIONS
    // The light at the surface itself knows a wide lobe better than an automatic probe across the room does.
    float trust = 1.0 - automatic_probes * max(in_the_open, wideness);
    if (trust > 0.0) {
        Reflected probe = reflected(s.position, s.normal, s.face, lobes, int(record(tied_probes + receiver_class).x));
        if (!is_baked) around = light.diffuse = light.diffuse * (1.0 - probe.ambient_share) + probe.ambient;
        vec3 seen = probe.glossy.rgb + sky_ahead * probe.glossy.a, matt = probe.matt.rgb + sky * probe.matt.a;
        float level = brightness(around) * probe.share / brightness(matt);
        // A surface that is far brighter than the probe is behind a wall from it.
        trust *= 1.0 - automatic_probes * smoothstep(2.0, 6.0, is_baked ? level / 4.0 : level);
        vec3 dimming = probe_dimming(around * probe.share / (matt + 1e-20), level, roughness);
        seen *= mix(vec3(1.0), dimming, max(has_grids, float(is_baked)) * (1.0 - probe.ambient_share));
        light.specular += (seen - light.specular * probe.share) * trust;
        light.tag += (probe.tag - light.tag * probe.share) * trust;
    }
#endif
#ifdef MIRRORS
    vec4 mirror = mirrored(s.position, s.normal, s.face, s.alpha, s.depth_m);
    light.specular = light.specular * (1.0 - mirror.a) + mirror.rgb;
    light.tag = mix(light.tag, vec3(0.9), mirror.a);
#endif
    float lift = max(floor_light - dot(light.diffuse, LUMINANCE), 0.0);
    return Ambient(light.diffuse + lift, light.specular + lift, light.tag);
}
