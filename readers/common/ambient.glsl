// The light that does not come straight from live lamps: the world's, the grids', a bake's and the probes'.
//
// The engine defines these first. Matt light is irradiance over pi, and a probe's alpha is how much of the world shows.
//   vec4 fc_ambient_options(): the number of volumes, and the least ambient light
//   bool fc_probes_are_automatic()
//   bool fc_is_rough() and bool fc_is_smooth(): what is known of a material as its shader is compiled, or else false
//   int fc_probe_count() and vec4 fc_probe_record(int i): the probes, in the order in which they claim a point
//   vec3 fc_world_matt(vec3 normal) and vec3 fc_world_blurred(vec3 direction, float roughness)
//   vec4 fc_probe_matt(int probe, vec3 normal) and vec4 fc_probe_blurred(int probe, vec3 direction, float roughness)

// From this roughness on, a lobe takes nothing from automatic probes.
const float FC_ROUGH = 0.6;
// Below this one, a single look-up does for a lobe.
const float FC_SMOOTH = 0.1;

// A probe's records: whether it is a box, its falloff, how far out it is tested, and whether it is the last of its rank;
// its influence; its position and strength; its parallax shape (0 none, 1 box, 2 sphere) and whether it gives the ambient
// light; and that shape's rows.
const int FC_PROBE_INFLUENCE = 1;
const int FC_PROBE_EYE = 4;
const int FC_PROBE_OPTIONS = 5;
const int FC_PROBE_PARALLAX = 6;
const int FC_PROBE_SIZE = 9;

mat4 fc_probe_rows(int first) {
    return mat4(fc_probe_record(first), fc_probe_record(first + 1), fc_probe_record(first + 2), vec4(0.0));
}

// `best` has the three heaviest probes so far, each a column with its number and its weight.
mat4 fc_with_probe(mat4 best, vec4 probe) {
    vec4 second = probe.y > best[0].y ? best[0] : probe;
    vec4 third = second.y > best[1].y ? best[1] : second;
    return mat4(probe.y > best[0].y ? probe : best[0], second.y > best[1].y ? second : best[1], third.y > best[2].y ? third : best[2], vec4(0.0));
}

// The number and the share of each of the two probes that claim the most of a point. `tied` is the one to use, or -1.
vec4 fc_chosen_probes(vec3 position, vec3 face, float tied) {
    mat4 none = mat4(vec4(0.0), vec4(0.0), vec4(0.0), vec4(0.0));
    mat4 best = none;
    float left = 1.0;
    // The probes of one rank blend by their nearness, and share what the ranks before them have left.
    mat4 peers = none;
    float weights = 0.0;
    float claimed = 0.0;
    for (int p = 0; p < fc_probe_count(); p++) {
        int start = FC_PROBE_SIZE * p;
        vec4 shape = fc_probe_record(start);
        vec3 at = fc_place(fc_probe_rows(start + FC_PROBE_INFLUENCE), position + face * shape.z);
        float influence = tied < 0.0 ? fc_probe_influence(at, shape.x > 0.5, shape.y) : step(abs(tied - float(p)), 0.5);
        vec3 offset = position - fc_probe_record(start + FC_PROBE_EYE).xyz;
        float weight = influence / (dot(offset, offset) * dot(offset, offset) + 1e-8);
        peers = fc_with_probe(peers, vec4(float(p), weight, 0.0, 0.0));
        weights += weight;
        claimed += influence;
        if (shape.w > 0.5 && weights > 0.0) {
            float taken = left * min(claimed, 1.0);
            vec4 scale = vec4(1.0, taken / weights, 0.0, 0.0);
            best = fc_with_probe(fc_with_probe(fc_with_probe(best, peers[0] * scale), peers[1] * scale), peers[2] * scale);
            left -= taken;
            peers = none;
            weights = 0.0;
            claimed = 0.0;
        }
    }
    // A probe fades to nothing as a third overtakes it, so that no seam shows.
    vec2 margins = vec2(best[0].y, best[1].y) - vec2(0.999 * best[2].y);
    vec2 shares = margins * ((1.0 - left) / (margins.x + margins.y + 1e-13));
    return vec4(best[0].x, shares.x, best[1].x, shares.y);
}

// As `fc_round_lobes`. If the last share is 0, the first lobe is the only one.
mat4 fc_reflected_lobes(vec3 normal, vec3 view, float roughness) {
    mat4 lobes = mat4(vec4(reflect(-view, normal), roughness), vec4(0.0), vec4(0.0), vec4(1.0, 0.0, 0.0, 0.0));
    if (!fc_is_smooth() && roughness >= FC_SMOOTH) {
        lobes = fc_round_lobes(normal, view, roughness);
    }
    return lobes;
}

vec3 fc_world_in_lobes(mat4 lobes) {
    vec3 sum = fc_world_blurred(lobes[0].xyz, lobes[0].w) * lobes[3].x;
    if (lobes[3].z > 0.0) {
        sum += fc_world_blurred(lobes[1].xyz, lobes[1].w) * lobes[3].y + fc_world_blurred(lobes[2].xyz, lobes[2].w) * lobes[3].z;
    }
    return sum;
}

// `parallax` is the probe's rows, and then its position and its parallax shape.
vec4 fc_probe_in_lobe(int probe, mat4 parallax, vec3 position, vec4 lobe) {
    float shape = parallax[3].w;
    vec4 sight = shape < 0.5 ? lobe : fc_parallax(parallax, shape < 1.5, parallax[3].xyz, position, lobe.xyz, lobe.w);
    return fc_probe_blurred(probe, sight.xyz, sight.w);
}

// What a probe shows: in the lobes; under a cosine; and as ambient light, with 1 if it gives that.
mat4 fc_probe_light(int probe, vec3 position, vec3 normal, mat4 lobes) {
    int start = FC_PROBE_SIZE * probe;
    vec4 eye = fc_probe_record(start + FC_PROBE_EYE);
    vec4 options = fc_probe_record(start + FC_PROBE_OPTIONS);
    mat4 parallax = fc_probe_rows(start + FC_PROBE_PARALLAX) + mat4(vec4(0.0), vec4(0.0), vec4(0.0), vec4(eye.xyz, options.x));
    vec4 glossy = fc_probe_in_lobe(probe, parallax, position, lobes[0]) * lobes[3].x;
    if (lobes[3].z > 0.0) {
        glossy += fc_probe_in_lobe(probe, parallax, position, lobes[1]) * lobes[3].y + fc_probe_in_lobe(probe, parallax, position, lobes[2]) * lobes[3].z;
    }
    vec4 matt = fc_probe_matt(probe, normal);
    return mat4(glossy * eye.w, matt, vec4(matt.xyz * eye.w, 1.0) * options.y, vec4(1.0));
}

// The sum of the probes' light, each times its share. The last column is then the share of them all.
mat4 fc_reflections(vec3 position, vec3 face, vec3 normal, mat4 lobes, float tied) {
    vec4 chosen = fc_chosen_probes(position, face, tied);
    mat4 sum = mat4(vec4(0.0), vec4(0.0), vec4(0.0), vec4(0.0));
    if (fc_probe_count() > 0 && chosen.y > 0.0) {
        sum = fc_probe_light(fc_probe_count() > 1 ? int(chosen.x) : 0, position, normal, lobes) * chosen.y;
    }
    if (fc_probe_count() > 1 && chosen.w > 1e-3) {
        sum = sum + fc_probe_light(int(chosen.z), position, normal, lobes) * chosen.w;
    }
    return sum;
}

// A baked surface skips the grids, which cost more than all the rest of its shading.
mat4 fc_surroundings(mat4 baked, vec3 position, vec3 face, vec3 to_eye) {
    mat4 grid = mat4(vec4(0.0), vec4(0.0), vec4(0.0), vec4(1.0, 0.0, 0.0, 0.0));
    if (baked[0].w < 0.5) {
        grid = fc_grid_light(0, int(fc_ambient_options().x), position, face, to_eye);
    }
    return grid;
}

// What multiplies a surface's diffuse albedo, and its specular albedo. `options` are the material's factors for the
// world's light and for its reflection, and the probe that it is tied to.
mat4 fc_indirect_light(mat4 baked, mat4 grid, vec3 position, vec3 face, vec3 normal, vec3 view, float roughness, vec4 options) {
    bool is_baked = baked[0].w > 0.5;
    bool has_grids = fc_ambient_options().x > 0.5;
    float automatic = fc_probes_are_automatic() ? 1.0 : 0.0;
    // The light that reflections stand for. Baked lamps have a highlight of their own.
    vec3 ambient = baked[0].xyz * (1.0 - fc_saturate(fc_lightmap_lamp_share(baked[1])));
    vec3 diffuse = baked[0].xyz;
    vec3 specular = ambient;
    float wideness = fc_is_rough() ? 1.0 : smoothstep(0.35, FC_ROUGH, roughness);
    if (!is_baked || wideness < 1.0 || automatic < 0.5) {
        mat4 lobes = fc_reflected_lobes(normal, view, roughness);
        vec3 sky = fc_world_matt(normal) * options.x;
        vec3 sky_ahead = fc_world_in_lobes(lobes) * (options.x * options.y);
        float openness = 0.0;
        if (is_baked) {
            // A sharp lobe shows as much of the world as the bake has light for. A wide one shows the bake's own light.
            vec3 beyond_sky = max(ambient - sky, vec3(0.0)) * smoothstep(0.1, 0.5, roughness);
            specular = mix(sky_ahead * min(ambient / (sky + vec3(1e-13)), vec3(1.0)) + beyond_sky, ambient, wideness);
        } else {
            vec4 above = fc_towards(grid, normal);
            // Out in the open the world shows in every direction, which a gradient cannot say.
            openness = has_grids ? smoothstep(0.75, 0.95, above.w) : 0.0;
            vec4 ahead = mix(fc_towards(grid, fc_lobe_direction(normal, view, roughness)), above, openness);
            diffuse = above.xyz + sky * above.w;
            specular = ahead.xyz + sky_ahead * ahead.w;
        }
        // The light at the surface itself knows a wide lobe better than an automatic probe across the room does.
        float trust = 1.0 - automatic * max(openness, wideness);
        if (trust > 0.0 && !(fc_is_rough() && fc_probes_are_automatic())) {
            mat4 probes = fc_reflections(position, face, normal, lobes, options.z);
            float share = probes[3].x;
            if (!is_baked) {
                diffuse = diffuse * (1.0 - probes[2].w) + probes[2].xyz;
                ambient = diffuse;
            }
            vec3 matt = probes[1].xyz + sky * probes[1].w;
            float level = fc_brightness(ambient) * share / fc_brightness(matt);
            vec3 dimming = fc_probe_dimming(ambient * share / (matt + vec3(1e-13)), level, roughness);
            vec3 seen = (probes[0].xyz + sky_ahead * probes[0].w) * mix(vec3(1.0), dimming, is_baked || has_grids ? 1.0 - probes[2].w : 0.0);
            // A surface that is far brighter than an automatic probe is behind a wall from it.
            float apartness = automatic * smoothstep(2.0, 6.0, is_baked ? 0.25 * level : level);
            specular += (seen - specular * share) * (trust * (1.0 - apartness));
        }
    }
    vec3 lift = vec3(max(fc_ambient_options().y - fc_brightness(diffuse), 0.0));
    return mat4(vec4(diffuse + lift, 0.0), vec4(specular + lift, 0.0), vec4(0.0), vec4(0.0));
}
