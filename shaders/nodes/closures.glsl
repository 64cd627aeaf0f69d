// Shaders. A closure is a sum of lobes, each with its weight multiplied in, so that Mix and Add are linear.
// `fit_material` then finds the one glTF material that reflects the same towards the viewer.

struct Closure {
    // How much of the surface is anything but Transparent.
    float cover;
    vec3 transparent, emission, translucent;
    // Diffuse and Glossy, which have no Fresnel term.
    vec4 diffuse, mirror;
    // Colours with their weights last. `layered` and `glass` lie under a dielectric, whose tinted reflectance is `layer`.
    vec4 metal, layered, glass, layer;
    // Means, each with the sum of its weights last.
    vec4 normal;
    vec2 roughness;
    vec4 coat_normal;
    float coat_roughness;
    vec4 sheen;
    float sheen_roughness;
    // The tangent, weighted as the roughness is, and 1 minus the aspect that `Extras` has.
    vec4 stretch;
    float holdout;
    // `subsurface` or `toon` of `Extras`, times its weight, and then the weight.
    vec4 matt;
    // For `split_gloss`, where r is a lobe's roughness and w its weight in `roughness`. The first two columns are the sums
    // of its reflectance and w r^2, and of r times those. The last two are the sums of its normal times w, and times w r,
    // and the third ends in the sum of the glass's weight times r.
    mat4 glosses;
    // Times the weight of `glass`.
    float glass_ior;
};

Closure no_closure() {
    return Closure(0.0, vec3(0.0), vec3(0.0), vec3(0.0), vec4(0.0), vec4(0.0), vec4(0.0), vec4(0.0), vec4(0.0), vec4(0.0), vec4(0.0),
                   vec2(0.0), vec4(0.0), 0.0, vec4(0.0), 0.0, vec4(0.0), 0.0, vec4(0.0), mat4(0.0), 0.0);
}

Closure weighted_sum(float s, Closure a, float t, Closure b) {
    return Closure(s * a.cover + t * b.cover, s * a.transparent + t * b.transparent, s * a.emission + t * b.emission,
                   s * a.translucent + t * b.translucent, s * a.diffuse + t * b.diffuse, s * a.mirror + t * b.mirror,
                   s * a.metal + t * b.metal, s * a.layered + t * b.layered, s * a.glass + t * b.glass, s * a.layer + t * b.layer,
                   s * a.normal + t * b.normal, s * a.roughness + t * b.roughness, s * a.coat_normal + t * b.coat_normal,
                   s * a.coat_roughness + t * b.coat_roughness, s * a.sheen + t * b.sheen, s * a.sheen_roughness + t * b.sheen_roughness,
                   s * a.stretch + t * b.stretch, s * a.holdout + t * b.holdout, s * a.matt + t * b.matt, s * a.glosses + t * b.glosses,
                   s * a.glass_ior + t * b.glass_ior);
}

// A trace of a surface is left in its holes, too faint to be drawn, so that a baked texture has its colour there.
float trace_beside(Closure c) { return c.cover == 0.0 && c.transparent != vec3(0.0) ? 0.001 : 0.0; }

Closure mix_shader(float share, Closure a, Closure b) {
    share = clamp(share, trace_beside(a), 1.0 - trace_beside(b));
    return weighted_sum(1.0 - share, a, share, b);
}

Closure add_shader(Closure a, Closure b) { return weighted_sum(1.0, a, 1.0, b); }

// `gloss` is about how much it reflects as a highlight, which is its say in the roughness.
Closure covering(vec3 color, vec3 normal, float roughness, float gloss) {
    Closure c = no_closure();
    c.cover = 1.0;
    c.normal = vec4(safe_normalize(normal), 1.0) * (max3(color) + gloss + 1e-3);
    c.roughness = vec2(saturate(roughness), 1.0) * (gloss + 1e-6);
    return c;
}

float head_on(float ior) { return square((ior - 1.0) / (ior + 1.0)); }

// How much of a dielectric's reflectance is its colour, and how much is Fresnel's white rise towards the edge.
vec3 reflectance(vec3 f0, float cosine) {
    float peak = clamp(max3(f0), 1e-6, 0.98);
    return mix(f0, vec3(1.0), saturate((fresnel_dielectric(cosine, 2.0 / (1.0 - sqrt(peak)) - 1.0) - peak) / (1.0 - peak)));
}

// A rough lobe reflects from half-way between the viewer and the normal.
float facet_cosine(float cosine, float roughness) {
    cosine = clamp(cosine, 0.02, 1.0);
    return mix(cosine, sqrt(0.5 + 0.5 * cosine), saturate(1.5 * roughness * roughness));
}

// Of one shader's closure.
float lobe_cosine(Closure c) { return facet_cosine(dot(safe_normalize(c.normal.xyz), incoming()), c.roughness.x / c.roughness.y); }

// One shader's closure, with its `glosses` filled in.
Closure with_glosses(Closure c) {
#ifdef HAS_SECOND_GLOSS
    float r = c.roughness.x / c.roughness.y;
    vec3 normal = safe_normalize(c.normal.xyz), layer = reflectance(c.layer.rgb / max(c.layer.a, 1e-6), facet_cosine(dot(normal, incoming()), r));
    vec4 light = vec4(c.metal.rgb + c.mirror.rgb + layer * c.layer.a, c.roughness.x * r);
    c.glosses = mat4(light, light * r, vec4(normal * c.roughness.y, c.glass.a * r), vec4(normal * c.roughness.x, 0.0));
#endif
    return c;
}

Closure bsdf_transparent(vec3 color) {
    Closure c = no_closure();
    c.transparent = max(color, 0.0);
    return c;
}

Closure holdout() {
    Closure c = no_closure();
    c.cover = c.holdout = 1.0;
    return c;
}

Closure emission(vec3 color, float strength) {
    Closure c = no_closure();
    c.cover = 1.0;
    c.emission = color * strength;
    return c;
}

Closure bsdf_diffuse(vec3 color, vec3 normal) {
    Closure c = covering(saturated(color), normal, 1.0, 0.0);
    c.diffuse = vec4(max(color, 0.0), 1.0);
    return c;
}

Closure bsdf_translucent(vec3 color, vec3 normal) {
    Closure c = covering(saturated(color), normal, 1.0, 0.0);
    c.translucent = max(color, 0.0);
    return c;
}

Closure bsdf_glossy(vec3 color, float roughness, vec3 normal) {
    color = max(color, 0.0);
    Closure c = covering(vec3(0.0), normal, roughness, max3(color));
    c.mirror = vec4(color, 1.0);
    return with_glosses(c);
}

// A diffuse Toon has its own shape for lamps. A glossy one gets the GGX lobe that has half its light in the same cone.
Closure bsdf_toon(const int glossy, vec3 color, float size, float smoothing, vec3 normal) {
    vec2 toon = clamp(vec2(size, smoothing), vec2(0.01, 0.0), vec2(1.0));
    color *= toon_integral(toon) / (1.0 - cos(0.5 * PI * min(toon.x + toon.y, 1.0)));
    if (glossy == 1) return bsdf_glossy(color, sqrt(tan(0.555 * min(toon.x + 0.5 * toon.y, 1.0))), normal);
    Closure c = bsdf_diffuse(color, normal);
#ifdef HAS_TOON
    c.matt = vec4(toon, 0.0, 1.0) * max3(c.diffuse.rgb);
#endif
    return c;
}

// The edge tint is that of Kutz, Hasan and Edmondson's F82 model (2021). It goes into the colour, for this view.
Closure with_edge_tint(Closure c, vec3 edge_tint) {
    vec3 color = c.metal.rgb / max(c.metal.a, 1e-6);
    float cosine = lobe_cosine(c), rise = pow(max(1.0 - cosine, 1e-6), 5.0);
    vec3 dip = 17.651 * cosine * (1.0 - cosine) * rise * mix(color, vec3(1.0), 0.46266) * (1.0 - saturated(edge_tint));
    c.metal.rgb = saturated(color - dip / (1.0 - rise)) * c.metal.a;
    return with_glosses(c);
}

Closure bsdf_metallic(vec3 color, vec3 edge_tint, float roughness, vec3 normal) {
    Closure c = covering(vec3(0.0), normal, roughness, max3(saturated(color)));
    c.metal = vec4(saturated(color), 1.0);
    return with_edge_tint(c, edge_tint);
}

// Under an index below 1, all light is reflected beyond the critical angle. That goes into the layer, for this view.
Closure with_low_ior(Closure c) {
    vec3 f0 = c.layer.rgb / max(c.layer.a, 1e-6);
    float root = sqrt(min(max3(f0), 0.98)), cosine = lobe_cosine(c), rise = pow(max(1.0 - cosine, 1e-6), 5.0);
    float reflected = fresnel_dielectric(cosine, (1.0 - root) / (1.0 + root));
    c.layer.rgb = max(f0, (reflected - rise) / (1.0 - rise)) * c.layer.a;
    return with_glosses(c);
}

vec3 conductor_color(vec3 ior, vec3 extinction) {
    return ((ior - 1.0) * (ior - 1.0) + extinction * extinction) / ((ior + 1.0) * (ior + 1.0) + extinction * extinction);
}

Closure bsdf_glass(const int reflects, vec3 color, float roughness, float ior, vec3 normal) {
    Closure c = covering(vec3(0.0), normal, roughness, 1.0);
    c.glass = vec4(max(color, 0.0), 1.0);
    c.glass_ior = ior;
#ifdef FILLED
    // Cycles tints it at each face, and a solid's base colour is that of both.
    c.glass.rgb *= c.glass.rgb;
#endif
    c.layer = vec4(saturated(color) * head_on(ior) * float(reflects), 1.0);
    return with_glosses(c);
}

Closure bsdf_sheen(vec3 color, float roughness, vec3 normal) {
    Closure c = covering(vec3(0.0), normal, 1.0, 0.0);
    c.sheen = vec4(max(color, 0.0), 1.0);
    c.sheen_roughness = saturate(roughness);
    return c;
}

// Without its alpha, coat and sheen.
Closure principled(vec3 color, float metallic, float roughness, float ior, vec3 normal, float specular_level, vec3 specular_tint,
                   float transmission, vec3 emission_color, float emission_strength) {
    color = max(color, 0.0);
    metallic = saturate(metallic);
    float glass = (1.0 - metallic) * saturate(transmission), layered = 1.0 - metallic - glass;
    Closure c = covering(saturated(color) * layered, normal, roughness, metallic * max3(color) + glass + 0.16 * layered * saturate(specular_level));
    c.metal = vec4(min(color, 1.0), 1.0) * metallic;
    c.glass = vec4(min(color, 1.0), 1.0) * glass;
    c.glass_ior = ior * glass;
    c.layered = vec4(color, 1.0) * layered;
    c.layer = vec4(max(specular_tint, 0.0) * head_on(ior) * (glass + 2.0 * max(specular_level, 0.0) * layered), glass + layered);
    c.emission = emission_color * emission_strength;
    return with_glosses(c);
}

// Cycles' methods read the radius as a mean free path (0), as 4 pi of those (1), or as a diffusion length (2). The
// profile's width for a free path and an albedo is the fit of Christensen and Burley (2015).
Closure with_subsurface(const int method, Closure c, float weight, vec3 radius, float scale) {
#ifdef HAS_SUBSURFACE
    vec3 light = c.diffuse.rgb + c.layered.rgb, albedo = clamp(light / max(c.diffuse.a + c.layered.a, 1e-6), 0.01, 1.0);
    vec3 path_m = max(radius * scale, 0.0) * metres_per_unit();
    path_m *= method == 0 ? vec3(1.0) : method == 1 ? vec3(0.25 / PI) : 0.34 * (1.01 - albedo) * pow(albedo, vec3(-0.6));
    c.matt = vec4(path_m / (1.9 - albedo + 3.5 * (albedo - 0.8) * (albedo - 0.8)), 1.0) * saturate(weight) * max3(light);
#endif
    return c;
}

// The G-buffer's coat has an index of 1.5, so a lower one is a thinner coat.
Closure with_coat(Closure c, float weight, float roughness, float ior, vec3 tint, vec3 normal) {
    weight = saturate(weight);
    // Light that comes at a slant runs farther through the coat.
    float sine2 = (1.0 - square(dot(safe_normalize(normal), incoming()))) / square(max(ior, 1.0));
    tint = mix(vec3(1.0), pow(max(tint, 1e-9), vec3(inversesqrt(max(1.0 - sine2, 1e-4)))), weight);
    c.metal.rgb *= tint;
    c.glass.rgb *= tint;
    c.layered.rgb *= tint;
    c.layer.rgb *= tint;
    c.emission *= tint;
    c.coat_normal = vec4(safe_normalize(normal), 1.0) * saturate(weight * head_on(max(ior, 1.0)) / 0.04);
    c.coat_roughness = saturate(roughness) * c.coat_normal.w;
    return c;
}

Closure with_sheen(Closure c, float weight, float roughness, vec3 tint) {
    c.sheen = vec4(max(tint, 0.0), 1.0) * max(weight, 0.0);
    c.sheen_roughness = saturate(roughness) * c.sheen.a;
    return c;
}

// The Glossy BSDF counts its anisotropy in its own way, and across the tangent.
Closure with_anisotropy(const int of_glossy, Closure c, float anisotropy, float turns, vec3 tangent) {
    float aspect = of_glossy == 1 ? max(1.0 - abs(anisotropy), 0.01) : sqrt(1.0 - 0.9 * saturate(anisotropy));
    if (of_glossy == 1 && anisotropy > 0.0) turns += 0.25;
    c.stretch = vec4(safe_normalize(rotate_about(0, tangent, vec3(0.0), c.normal.xyz, 2.0 * PI * turns)), 1.0 - aspect) * c.roughness.y;
    return c;
}

Closure with_film(Closure c, float thickness_nm, float ior) {
    if (thickness_nm <= 0.1) return c;
    float cosine = clamp(dot(safe_normalize(c.normal.xyz), incoming()), 0.02, 1.0);
    c.layer.rgb = c.layer.a * filmed_f0(c.layer.rgb / max(c.layer.a, 1e-6), cosine, thickness_nm, max(ior, 1.0));
    c.metal.rgb = c.metal.a * filmed_f0(c.metal.rgb / max(c.metal.a, 1e-6), cosine, thickness_nm, max(ior, 1.0));
    return with_glosses(c);
}

Closure with_alpha(Closure c, float alpha) { return mix_shader(alpha, bsdf_transparent(vec3(1.0)), c); }

struct Gloss {
    vec3 reflectance, normal;
    float roughness;
};

// Takes one glossy lobe out of a mixture's roughness and normal, and returns it. The two roughnesses are the points of
// Gauss's quadrature for the lobes' moments, which is exact for two lobes and the best pair for more. With only one
// roughness, the gloss is taken out if the diffuse light has another normal.
Gloss split_gloss(inout Closure c) {
    float weight = max(c.roughness.y, 1e-9), mean = c.roughness.x / weight, variance = c.glosses[0].w / weight - mean * mean;
    Gloss gloss = Gloss(c.glosses[0].rgb, c.glosses[2].xyz, mean);
    if (variance > 1e-4) {
        float skew = (c.glosses[1].w / weight - mean * (3.0 * variance + mean * mean)) / (2.0 * variance), gap = 2.0 * sqrt(skew * skew + variance);
        float rough = mean + skew + 0.5 * gap, share = (rough - mean) / gap;
        Gloss sharp = Gloss(clamp((rough * gloss.reflectance - c.glosses[1].rgb) / gap, vec3(0.0), gloss.reflectance),
                            (rough * gloss.normal - c.glosses[3].xyz) / gap, rough - gap);
        // Rays follow only the base's gloss from one mirror to the next, so that keeps a strong one.
        // It also blurs what glass shows, so it keeps the glass's.
        bool strong = c.glass.a > 0.0 ? c.glosses[2].w < mean * c.glass.a : max3(sharp.reflectance) > 0.5;
        gloss = Gloss(gloss.reflectance - sharp.reflectance, gloss.normal - sharp.normal, rough);
        if (!strong) gloss = sharp;
        weight *= strong ? 1.0 - share : share;
    } else if (c.glass.a > 0.0 || length(cross(safe_normalize(gloss.normal), safe_normalize(c.normal.xyz))) < 1e-3) {
        return Gloss(vec3(0.0), c.normal.xyz, mean);
    }
    float taken = 0.9999;
#ifdef LOWERING
    // glTF has only a clear coat for it.
    float grey = min(min3(gloss.reflectance), fresnel_dielectric(dot(safe_normalize(gloss.normal), incoming()), 1.5)) * float(gloss.roughness <= mean);
    taken *= grey / max(max3(gloss.reflectance), 1e-9);
    gloss.reflectance = vec3(grey);
#endif
    c.roughness -= vec2(gloss.roughness, 1.0) * weight * taken;
    c.normal.xyz -= gloss.normal * taken;
    return gloss;
}

// Sets `base`, `metallic` and `f0` so that the diffuse and the specular light are each what the lobes give from here.
// Metal shares its colour with the diffuse lobe, so it takes what is of that colour, and a tinted dielectric takes the rest.
// `kept` is the share of the specular light that no second lobe has taken.
void fit_mixture(Closure c, vec3 passed, vec3 kept, float cosine, out vec3 base, out float metallic, inout vec3 f0) {
    const float TRACE = 1e-5;
    vec3 layer = reflectance(f0, cosine);
    vec3 diffuse = c.diffuse.rgb + (c.layered.rgb + c.glass.rgb) * (1.0 - max3(layer)) + passed;
    float dull = c.diffuse.a + c.layer.a + max3(passed);
    vec3 metal = kept * (c.metal.rgb + c.mirror.rgb * saturate(1.0 - 20.0 * dull)), specular = kept * (layer * c.layer.a + c.metal.rgb + c.mirror.rgb);
    diffuse += TRACE * (dull + metal + TRACE);
    float ratio = min3((metal + TRACE * c.metal.a) / diffuse);
    specular = clamp(specular - ratio * diffuse, 0.0, 0.98);
    metallic = (1.0 - max3(specular)) * ratio / (1.0 + ratio);
    base = diffuse * (1.0 + ratio) / (1.0 - max3(specular));
    vec3 wanted = specular / max(1.0 - metallic, 1e-3);
    float peak = max(max3(f0), 1e-3), wanted_peak = min(max3(wanted), 0.98);
    for (int i = 0; i < 4; i++) peak = min(peak * pow(wanted_peak / reflectance(vec3(peak), cosine).r + 1e-9, 1.2), wanted_peak);
    float rise = (wanted_peak - peak) / (1.0 - peak);
    f0 = max(wanted - rise, 0.0) / (1.0 - rise);
}

bool only_reflects(Closure c) { return c.glass.a + c.sheen.a + c.holdout + max3(c.emission) == 0.0; }

// What reflects, and is added to Transparent, covers less of the point and is brighter for it.
float least_coverage(Closure c) {
    // A mirror brighter than white would make sparks of the few rays that meet it.
    float brightest = point.ray_type == CAMERA_RAY || point.ray_type == SHADOW_RAY ? MAX_ALBEDO : 1.0;
#ifdef LOWERING
    brightest = 1.0;
#endif
    vec3 colors = c.diffuse.rgb + c.mirror.rgb + c.translucent + c.metal.rgb + c.layered.rgb;
    return only_reflects(c) ? min(c.cover, max(max3(colors / brightest + c.layer.rgb), 0.01)) : c.cover;
}

// With `mixed`, more than one shader reflects or tints.
MaterialSample fit_material(const int mixed, Closure c) {
    // Grey transparency is a lack of coverage. What is left of it goes through as through glass.
    float clear = saturate(min3(c.transparent)), coverage = saturate(max(1.0 - clear, least_coverage(c)));
    vec3 passed = max(c.transparent - (only_reflects(c) ? clear : 1.0 - coverage), 0.0) / max(coverage, 1e-6);
    c = weighted_sum(1.0 / max(coverage, 1e-6), c, 0.0, no_closure());
    vec3 kept = vec3(1.0);
#ifdef HAS_SECOND_GLOSS
    Gloss second = split_gloss(c);
    kept = saturated(1.0 - second.reflectance / max(c.glosses[0].rgb, 1e-9));
#endif
    vec3 normal = c.normal.w > 0.0 ? safe_normalize(from_blender(c.normal.xyz)) : point.normal;
    float roughness = c.roughness.y > 0.0 ? c.roughness.x / c.roughness.y : 1.0 - step(1e-4, max3(passed));

    vec3 f0 = c.layer.rgb / max(c.layer.a, 1e-6);
    vec3 base = c.diffuse.rgb + c.mirror.rgb + c.metal.rgb + c.layered.rgb + c.glass.rgb + passed;
    float metallic = c.metal.a + c.mirror.a;
    if (mixed == 1) fit_mixture(c, passed, kept, facet_cosine(dot(normal, point.to_eye), roughness), base, metallic, f0);

    Extras extras = no_extras(world_factors, point.normal);
    MaterialSample m = MaterialSample(clamp(base, 0.0, MAX_ALBEDO), coverage, normal, saturate(metallic), saturate(roughness), 1.0,
                                      vec4(f0 / max(max3(f0), 1e-9), max3(f0)), max(c.emission, 0.0), extras, 0.0, 0.0);
#ifdef HAS_SECOND_GLOSS
    m.extras.coat_normal = or_else(safe_normalize(from_blender(second.normal)), normal);
    m.extras.coat_roughness = saturate(second.roughness);
#ifdef LOWERING
    m.extras.coat = saturate(second.reflectance.g / fresnel_dielectric(dot(m.extras.coat_normal, point.to_eye), 1.5));
    m.base /= max(1.0 - second.reflectance, 1e-3);
#else
    m.extras.second_gloss = saturated(second.reflectance);
#endif
#elif defined(HAS_COAT)
    if (c.coat_normal.w > 0.0) m.extras.coat_normal = safe_normalize(from_blender(c.coat_normal.xyz));
    m.extras.coat = saturate(c.coat_normal.w);
    m.extras.coat_roughness = c.coat_roughness / max(c.coat_normal.w, 1e-6);
#endif
#ifdef HAS_SHEEN
    m.extras.microfibers = microfiber_sheen;
    m.extras.sheen = saturated(c.sheen.rgb);
    m.extras.sheen_roughness = c.sheen_roughness / max(c.sheen.a, 1e-6);
#endif
#ifdef HAS_ANISOTROPY
    m.extras.aspect = 1.0 - c.stretch.w / max(c.roughness.y, 1e-9);
    m.extras.tangent = or_else(safe_normalize(from_blender(c.stretch.xyz)), any_perpendicular(normal));
#endif
    vec4 matt = vec4(c.matt.rgb / max(c.matt.a, 1e-9), saturate(c.matt.a / max(max3(c.diffuse.rgb + c.layered.rgb), 1e-9)));
#ifdef HAS_SUBSURFACE
    m.extras.subsurface = matt;
#elif defined(HAS_TOON)
    m.extras.toon = matt.xyw;
#endif
    held_out = c.holdout;
#ifdef OWN_FOLIAGE
    m.extras.foliage = min(m.base * foliage_factors.rgb, 1.0) * foliage_factors.a;
    m.base *= 1.0 - foliage_factors.a;
#elif defined(HAS_FOLIAGE)
    m.extras.foliage = clamp(c.translucent, 0.0, MAX_ALBEDO);
#endif
#ifdef GLASS
    float through = average(c.glass.rgb + passed);
    if (through > 0.0) m.base = min(m.base, 1.0);
    m.transmission = through / max(through + average(c.diffuse.rgb + c.layered.rgb), 1e-6);
#ifdef FILLED
    m.solid_ior = c.glass.a > 0.0 ? max(c.glass_ior / c.glass.a, 0.01) : 1.0;
#endif
#endif
    return m;
}
