// glTF's metallic-roughness material, layered as Cycles' Principled BSDF is: a GGX lobe with its multiple
// scattering restored (Kulla and Conty 2017, Turquin 2019), over a Lambert base that gets what the lobe leaves.
#include "lib/math.glsl"

// Three squares, one above the other: the two of scripts/fit_tables.py, and the albedo of sheen.
uniform sampler2D brdf_tables;
const float GGX_ALBEDO = 0.0, GGX_COSINES = 1.0, SHEEN_ALBEDO = 2.0;

vec2 table_place(float roughness, float n_dot_v) { return vec2(roughness, sqrt(1.0 - n_dot_v)) * (31.0 / 32.0) + 0.5 / 32.0; }

vec4 brdf_table(float table, vec2 place) { return textureLod(brdf_tables, vec2(place.x, (place.y + table) / 3.0), 0.0); }

// A mirror would show a lamp of no size as an infinitely bright point.
const float MIN_ALPHA = 0.002;

struct Surface {
    vec3 position, normal, face, to_eye;
    float depth_m;
    bool takes_shadows;
    float n_dot_v, alpha;
    vec2 table_uv;
    float ior, dielectric_f0;
    // The lobe's tint at one direction is f0 + metal_rise x Schlick's term + dielectric_rise x Fresnel's.
    vec3 f0, metal_rise, dielectric_rise;
    vec3 diffuse_albedo, specular_albedo;
#ifdef ANISOTROPY
    // As in `Extras`.
    float aspect;  vec3 tangent;
#endif
};

float mean_dielectric_rise(float ior, float f0) {
    return max((ior - 1.0) / (4.08567 + 1.00071 * ior) - f0, 0.0) / (1.0 - f0);
}

// Whether the surface that is being made loses the light that its facets would reflect a second time, as plain GGX does.
bool single_scattering = false;

vec3 multiple_scattering_gain(vec3 mean_fresnel, vec4 table) {
    if (single_scattering) return vec3(1.0);
    return 1.0 + mean_fresnel * table.y / (1.0 - mean_fresnel * (1.0 - table.y)) * (1.0 - table.x) / table.x;
}

// `specular` is the dielectric's tint, then its reflectance head-on.
Surface make_surface(vec3 position, vec3 normal, vec3 face, vec3 to_eye, vec3 base, float metallic, float roughness,
                     vec4 specular) {
    Surface s;
    s.position = position;
    s.normal = normal;
    s.face = face;
    s.to_eye = to_eye;
    s.depth_m = 0.0;
    s.takes_shadows = true;
#ifdef ANISOTROPY
    s.aspect = 1.0;
    s.tangent = vec3(0.0);
#endif
    s.n_dot_v = clamp(dot(normal, to_eye), 0.02, 1.0);
    s.alpha = max(roughness * roughness, MIN_ALPHA);
    s.table_uv = table_place(roughness, s.n_dot_v);
    s.dielectric_f0 = min(specular.a, 0.98);
    s.ior = 2.0 / (1.0 - sqrt(s.dielectric_f0)) - 1.0;

    vec4 table = brdf_table(GGX_ALBEDO, s.table_uv);
    vec3 f0 = specular.rgb * s.dielectric_f0;
    float mean_rise = mean_dielectric_rise(s.ior, s.dielectric_f0);
    vec3 dielectric = (1.0 - metallic) * multiple_scattering_gain(mix(f0, vec3(1.0), mean_rise), table);
    // A graph's colour may be above 1, and then gains no more from scattering or at a slant than white does.
    vec3 tint = min(base, 1.0), metal = metallic * multiple_scattering_gain(mix(tint, vec3(1.0), 1.0 / 21.0), table);
    float rise = min(table.w * mean_rise / mean_dielectric_rise(1.5, 0.04), 1.0);
    vec3 coat_albedo = dielectric * table.x * mix(f0, vec3(1.0), rise);

    s.f0 = dielectric * f0 + metal * base;
    s.metal_rise = metal * (1.0 - tint);
    s.dielectric_rise = dielectric * (1.0 - f0) * step(1e-5, s.dielectric_f0);
    s.diffuse_albedo = base * max(1.0 - metallic - max3(coat_albedo), 0.0);
    s.specular_albedo = coat_albedo + metal * table.x * (base + (1.0 - tint) * table.z);
    return s;
}

// How far a dielectric's reflectance has risen from `f0` to 1, at the cosine `c`.
float fresnel_rise(float c, float ior, float f0) { return saturate((fresnel_dielectric(c, ior) - f0) / (1.0 - f0)); }

// What one facet reflects, at the cosine `c`.
vec3 facet_tint(Surface s, float c) {
    return s.f0 + s.metal_rise * (square(square(1.0 - c)) * (1.0 - c)) + s.dielectric_rise * fresnel_rise(c, s.ior, s.dielectric_f0);
}

// The share of its gloss that rises towards grazing, by Fresnel's law.
float rise_of(Surface s) {
    float rise = dot(s.metal_rise + s.dielectric_rise, LUMINANCE);
    return min(rise / (rise + dot(s.f0, LUMINANCE) + 1e-9), 0.99);
}

// Steep bumps shade each other from low light, as in Cycles (Conty Estevez et al. 2019). This is the share that is left:
// of diffuse light, and of highlights. A slighter turn from the face may be a smooth mesh's, and changes nothing.
vec2 between_bumps(vec3 normal, vec3 face, vec3 l) {
    float alpha2 = saturate(0.125 * (1.0 / (square(dot(normal, face)) + 1e-6) - 1.3)), cosine = max(dot(face, l), 1e-4);
    vec2 left = vec2(2.0 * cosine / (cosine + sqrt(mix(cosine * cosine, 1.0, alpha2))), saturate(20.0 * cosine));
    return mix(vec2(1.0), left, saturate(50.0 * alpha2));
}

// The specular BRDF for light from `l`. A lamp's size widens the lobe by `blur`.
vec3 specular_brdf(Surface s, vec3 l, float blur) {
    vec3 h = safe_normalize(s.to_eye + l);
    float n_dot_l = max(dot(s.normal, l), 0.0), c = saturate(dot(h, l));
    float a2 = s.alpha * s.alpha + blur * blur;
    // The cross product keeps its precision at the peak, where 1 - cos^2 has none.
    vec3 off_peak = cross(s.normal, h);
    float spread = a2 + dot(off_peak, off_peak) * (1.0 - a2);
    // Height-correlated Smith masking (Heitz 2014), with the BRDF's denominator.
    float masking = n_dot_l * sqrt(mix(s.n_dot_v * s.n_dot_v, 1.0, a2)) + s.n_dot_v * sqrt(mix(n_dot_l * n_dot_l, 1.0, a2));
#ifdef ANISOTROPY
    if (s.aspect < 1.0) {
        vec2 alphas = min(s.alpha * vec2(1.0 / s.aspect, s.aspect), 1.0);
        alphas = sqrt(alphas * alphas + blur * blur);
        mat3 frame = mat3(s.tangent, cross(s.normal, s.tangent), s.normal);
        vec3 stretched = h * frame / vec3(alphas, 1.0);
        a2 = alphas.x * alphas.y;
        spread = a2 * dot(stretched, stretched);
        masking = n_dot_l * length(vec3((s.to_eye * frame).xy * alphas, s.n_dot_v)) + s.n_dot_v * length(vec3((l * frame).xy * alphas, n_dot_l));
    }
#endif

    return facet_tint(s, c) * (a2 / (2.0 * PI * spread * spread * masking));
}

// The matrix under which the specular lobe is a cosine about +Z (Heitz et al. 2016).
mat3 cosine_from_world(Surface s) {
    vec4 fit = brdf_table(GGX_COSINES, s.table_uv) * s.alpha;
    vec3 along = s.to_eye - s.normal * dot(s.normal, s.to_eye);
    along = dot(along, along) > 1e-10 ? normalize(along) : any_perpendicular(s.normal);
    float sin_v = sqrt(1.0 - s.n_dot_v * s.n_dot_v);
    vec3 mirror = s.normal * s.n_dot_v - along * sin_v, beside = along * s.n_dot_v + s.normal * sin_v;
    vec3 z = mirror * cos(fit.w) + beside * sin(fit.w), x = beside * cos(fit.w) - mirror * sin(fit.w);
    mat3 m = transpose(mat3((x - fit.z * z) / fit.x, cross(s.normal, along) / fit.y, z));
#ifdef ANISOTROPY
    if (s.aspect < 1.0) {
        // The round lobe, stretched the way that a facet's tilt along the tangent moves the reflection.
        vec3 moved = s.normal * dot(s.tangent, s.to_eye) + s.tangent * s.n_dot_v;
        vec3 wide = safe_normalize(vec3((m * moved).xy, 0.0)), narrow = vec3(-wide.y, wide.x, 0.0);
        m = (mat3(1.0) + outerProduct(wide, wide) * (s.aspect - 1.0) + outerProduct(narrow, narrow) * (1.0 / s.aspect - 1.0)) * m;
    }
#endif
    return m;
}
