// A glTF material under baked light. building/materials.gd sets the defines.

uniform mat4 level_from_world;
uniform vec4 base_color = vec4(1.0);
uniform vec3 emission;
uniform float metallic;
uniform float roughness_factor = 1.0;
// Head on, where it is no metal.
uniform float reflectance = 0.04;
uniform float alpha_cutoff = 0.5;
uniform float normal_scale = 1.0;
// Its weight and its roughness.
uniform vec2 coat;
// Transmission, thickness and index of refraction.
uniform vec3 glass;
uniform vec3 glass_tint = vec3(1.0);
// For each map, two rows that take (u, v, 1) to its picture. The first ends with the number of its UV set.
uniform vec4 uv_rows[14];
// What picks the channel of the metallic, roughness and occlusion maps.
uniform vec4 channels[3];
uniform float occlusion_strength = 1.0;
// What scales the world's light, and what scales its reflection once more.
uniform vec2 world_factors = vec2(1.0);
uniform int tied_probe = -1;

#ifdef BASE_MAP
uniform sampler2D base_map : source_color, MAP_SAMPLING;
#endif
#ifdef NORMAL_TEXTURE
uniform sampler2D normal_map : hint_normal, MAP_SAMPLING;
#endif
#ifdef METALLIC_MAP
uniform sampler2D metallic_map : MAP_SAMPLING;
#endif
#ifdef ROUGHNESS_MAP
uniform sampler2D roughness_map : MAP_SAMPLING;
#endif
#ifdef OCCLUSION_MAP
uniform sampler2D occlusion_map : MAP_SAMPLING;
#endif
#ifdef EMISSION_MAP
uniform sampler2D emission_map : source_color, MAP_SAMPLING;
#endif
#ifdef TRANSMISSION_MAP
uniform sampler2D transmission_map : MAP_SAMPLING;
#endif
#if defined(REFRACTION) && CURRENT_RENDERER != RENDERER_COMPATIBILITY
#define SHOWS_SCREEN
uniform sampler2D screen : hint_screen_texture, filter_linear_mipmap, repeat_disable;
#endif

#if defined(LIGHTMAP) || defined(VERTEX_LIGHT)
uniform highp sampler2DArray lightmap : filter_linear, repeat_disable;
uniform float lightmap_strength = 1.0;
#endif
#ifdef DIRECTIONS
uniform highp sampler2DArray directions : filter_linear, repeat_disable;
#endif
#ifdef SHADOW_MASK
uniform highp sampler2DArray shadow_masks : filter_linear, repeat_disable;
// Where the sun's live shadow ends.
uniform float sun_shadow_m;
uniform float sun_diameter_rad;
varying vec4 shadow_mask;
#endif
#ifdef AREA_LAMPS
// Four for each: its place and its mask channel; its X axis and width; its Y axis and height; and the spot that stands
// for it, as the cosine of its cone and the power of its edge.
uniform vec4 area_lamps[AREA_LAMPS];
#endif

#ifdef MORE_UV_SETS
varying vec4 more_uvs;
#define PLACED(slot) placed(slot, UV, more_uvs)
#else
#define PLACED(slot) placed(slot, UV, vec4(0.0))
#endif
#ifdef VERTEX_LIGHT
varying vec3 vertex_light;
#endif
varying vec3 view_position;
// The share of the diffuse light that gloss and glass leave, and the gain of the light that facets reflect more than once.
varying vec4 lobe_gains;

vec2 placed(int slot, vec2 first_set, vec4 other_sets) {
	vec4 u = uv_rows[2 * slot];
	vec3 uv = vec3(u.w < 0.5 ? first_set : (u.w < 1.5 ? other_sets.xy : other_sets.zw), 1.0);
	return vec2(dot(u.xyz, uv), dot(uv_rows[2 * slot + 1].xyz, uv));
}

// A GGX lobe's albedo with no Fresnel term, and the part of that which a dielectric's Fresnel term adds to its reflectance.
// Both are least-squares fits to the lobe's integrals.
vec2 lobe_albedos(float r, float n_dot_v) {
	float slant = (1.0 - n_dot_v) * (1.0 - n_dot_v);
	vec4 by_slant = vec4(1.0, slant, slant * slant, slant * slant * slant * slant);
	mat4 whole = mat4(vec4(0.974, 0.492, -1.446, 0.266), vec4(0.032, -0.048, -2.341, 3.199), vec4(0.133, -2.699, 9.167, -7.242), vec4(-0.148, 1.554, -3.613, 2.675));
	mat4 rise = mat4(vec4(0.0, 0.002, -0.001, -0.001), vec4(0.07, 0.028, 0.157, -0.26), vec4(0.466, 1.116, -5.325, 3.861), vec4(0.574, -4.174, 7.99, -4.436));
	vec4 by_roughness = vec4(1.0, r, r * r, r * r * r);
	return clamp(vec2(dot(by_roughness, whole * by_slant), dot(by_roughness, rise * by_slant)), vec2(0.0), vec2(1.0));
}

// Of a dielectric that reflects `f0` head on.
float gloss_albedo(vec2 albedos, float f0) {
	return f0 * albedos.x + min(25.0 * f0, 1.0) * (1.0 - f0) * albedos.y;
}

// Forward+ has Schlick's Fresnel and masking terms, with which a dielectric at a slant reflects a quarter too little.
// This is a least-squares fit to the true lobe's albedo over Godot's.
float reflection_gain(float r, float n_dot_v) {
#if CURRENT_RENDERER == RENDERER_FORWARD_PLUS
	float slant = (1.0 - n_dot_v) * (1.0 - n_dot_v);
	mat4 fit = mat4(vec4(0.024, -0.025, 0.54, -0.488), vec4(1.749, 1.036, -3.942, 1.932), vec4(-4.274, 2.369, 4.296, -3.116), vec4(2.81, -1.182, -6.236, 5.279));
	return exp(dot(vec4(1.0, r, r * r, r * r * r), fit * vec4(1.0, slant, slant * slant, slant * slant * slant * slant)));
#else
	return 1.0;
#endif
}

// The GGX BRDF with height-correlated masking (Heitz 2014), times the cosine.
vec3 highlight(vec3 n, vec3 v, vec3 l, float alpha, vec3 f0) {
	vec3 h = normalize(v + l);
	float n_dot_v = max(dot(n, v), 0.02);
	float n_dot_l = max(dot(n, l), 0.0);
	float alpha2 = max(alpha * alpha, 1e-5);
	vec3 tilt = cross(n, h);
	float spread = mix(dot(tilt, tilt), 1.0, alpha2);
	float masking = n_dot_l * sqrt(mix(n_dot_v * n_dot_v, 1.0, alpha2)) + n_dot_v * sqrt(mix(n_dot_l * n_dot_l, 1.0, alpha2));
	vec3 fresnel = mix(f0, vec3(min(50.0 * fc_largest(f0), 1.0)), pow(1.0 - fc_saturate(dot(h, l)), 5.0));
	return fresnel * (n_dot_l * alpha2 / (TAU * spread * spread * masking));
}

#ifdef LIGHTMAP
// `sum` has the light of some terms, and the mean of their directions by brightness.
mat4 with_term(mat4 sum, vec2 uv, vec4 term) {
	vec3 light = term.rgb * lightmap_strength * textureLod(lightmap, vec3(uv, term.w), 0.0).rgb;
	vec4 direction = FC_NO_DIRECTION;
#ifdef DIRECTIONS
	direction = mix(sum[1], textureLod(directions, vec3(uv, term.w), 0.0), min(fc_brightness(light) / fc_brightness(sum[3].rgb + light), 1.0));
#endif
	return mat4(sum[0], direction, sum[2], sum[3] + vec4(light, 0.0));
}

mat4 lightmap_light(vec2 uv, vec3 mesh_normal, vec3 normal) {
	mat4 sum = with_term(fc_vertex_light(vec4(0.0, 0.0, 0.0, 1.0)), uv, footcandle_terms[0]);
	if (TERMS > 1 && footcandle_term_count > 1) {
		for (int t = 1; t < footcandle_term_count; t++) {
			sum = with_term(sum, uv, footcandle_terms[t]);
		}
	}
	return mat4(vec4(fc_lightmap_diffuse(sum[3].rgb, sum[1], mesh_normal, normal), 1.0), sum[1], sum[2], sum[3]);
}
#endif

void vertex() {
#ifdef MORE_UV_SETS
	more_uvs = CUSTOM0;
#endif
#ifdef VERTEX_LIGHT
	vec3 sum = vec3(0.0);
	for (int t = 0; t < footcandle_term_count; t++) {
		sum += footcandle_terms[t].rgb * texelFetch(lightmap, ivec3(ivec2(UV2), int(footcandle_terms[t].w)), 0).rgb;
	}
	vertex_light = sum;
#endif
}

void fragment() {
	vec4 base = base_color;
	vec3 glow = emission;
	float metal = metallic;
	float rough = roughness_factor;
	float unoccluded = 1.0;
	float clear = glass.x;
#ifdef BASE_MAP
	vec4 base_texel = texture(base_map, PLACED(0));
	base *= vec4(from_engine(base_texel.rgb), base_texel.a);
#endif
#ifdef VERTEX_COLOR
	base *= COLOR;
#endif
#ifdef METALLIC_MAP
	metal *= dot(texture(metallic_map, PLACED(2)), channels[0]);
#endif
#ifdef ROUGHNESS_MAP
	rough *= dot(texture(roughness_map, PLACED(3)), channels[1]);
#endif
#ifdef OCCLUSION_MAP
	unoccluded = mix(1.0, dot(texture(occlusion_map, PLACED(4)), channels[2]), occlusion_strength);
#endif
#ifdef EMISSION_MAP
	glow *= from_engine(texture(emission_map, PLACED(5)).rgb);
#endif
#ifdef TRANSMISSION_MAP
	clear *= texture(transmission_map, PLACED(6)).r;
#endif

	// Godot turns the normals of a mirrored two-sided mesh the wrong way.
	vec3 view_face = normalize(cross(normalize(dFdx(VERTEX)), normalize(dFdy(VERTEX))));
	view_face *= dot(view_face, VIEW) < 0.0 ? -1.0 : 1.0;
#ifdef FLAT
	NORMAL = view_face;
#endif
	NORMAL *= dot(NORMAL, view_face) < 0.0 ? -1.0 : 1.0;
	vec3 view_normal = normalize(NORMAL);
	mat3 level_from_view = mat3(level_from_world) * mat3(INV_VIEW_MATRIX);
	vec3 mesh_normal = normalize(level_from_view * view_normal);
#ifdef NORMAL_TEXTURE
	vec2 slope = 2.0 * texture(normal_map, PLACED(1)).rg - 1.0;
	vec3 bump = normalize(vec3(slope * normal_scale, sqrt(max(1.0 - dot(slope, slope), 1e-4))));
	NORMAL_MAP = 0.5 * bump + 0.5;
	view_normal = normalize(mat3(TANGENT, BINORMAL, NORMAL) * bump);
#endif
	view_position = VERTEX;
	vec3 position = (level_from_world * (INV_VIEW_MATRIX * vec4(VERTEX, 1.0))).xyz;
	vec3 normal = normalize(level_from_view * view_normal);
	vec3 face = normalize(level_from_view * view_face);
	vec3 to_eye = normalize(level_from_view * VIEW);

	float n_dot_v = clamp(dot(normal, to_eye), 0.02, 1.0);
	vec2 albedos = lobe_albedos(rough, n_dot_v);
	vec3 f0 = mix(vec3(reflectance), base.rgb, metal);
	vec3 scattering_gain = 1.0 + f0 * (1.0 / albedos.x - 1.0);
	float gloss = gloss_albedo(albedos, reflectance);
	float under_coat = 1.0;
#ifdef COAT
	float coat_albedo = coat.x * gloss_albedo(lobe_albedos(coat.y, max(dot(mesh_normal, to_eye), 0.02)), 0.04);
	under_coat -= coat_albedo;
#endif
	float diffuse_gain = (1.0 - gloss) * (1.0 - clear) * under_coat;
	lobe_gains = vec4(scattering_gain * under_coat, diffuse_gain);

#if defined(LIGHTMAP)
	mat4 baked = lightmap_light(UV2, mesh_normal, normal);
#elif defined(VERTEX_LIGHT)
	mat4 baked = fc_vertex_light(vec4(vertex_light, 1.0));
#else
	mat4 baked = fc_vertex_light(vec4(0.0));
#endif
#ifdef DIRECTIONS
	vec4 lamp = fc_lightmap_lamp(baked[1], mesh_normal);
	if (lamp.w > 0.0) {
		glow += baked[3].rgb * lamp.w * highlight(normal, to_eye, lamp.xyz, max(rough * rough, 0.1), f0) * scattering_gain * under_coat;
	}
#endif
#ifdef SHADOW_MASK
	shadow_mask = textureLod(shadow_masks, vec3(UV2, footcandle_terms[0].w), 0.0);
#endif

	vec4 options = vec4(world_factors, float(tied_probe), 0.0);
	mat4 grid = fc_surroundings(baked, position, face, to_eye * length(VERTEX));
	mat4 ambient = fc_indirect_light(baked, grid, position, face, normal, to_eye, rough, options);
	// Godot exposes all the other light itself, and EXPOSURE undoes that.
	IRRADIANCE = vec4(ambient[0].rgb * (diffuse_gain * unoccluded / EXPOSURE), 1.0);
	RADIANCE = vec4(ambient[1].rgb * (mix(reflection_gain(rough, n_dot_v), 1.0, metal) * under_coat * unoccluded / EXPOSURE), 1.0);
#ifdef COAT
	mat4 on_coat = fc_indirect_light(baked, grid, position, face, mesh_normal, to_eye, coat.y, options);
	glow += on_coat[1].rgb * (coat_albedo * unoccluded);
#endif

#ifdef GLASS
	vec3 passed = base.rgb * glass_tint * (clear * (1.0 - metal) * (1.0 - gloss) * under_coat);
#ifdef SHOWS_SCREEN
	vec3 inside = refract(-VIEW, view_normal, 1.0 / glass.z) * glass.y;
	vec4 exit = PROJECTION_MATRIX * vec4(VERTEX + inside, 1.0);
	float blur_px = 0.1 * rough * rough * VIEWPORT_SIZE.y * min(2.0 * glass.z - 2.0, 1.0);
	vec2 screen_place = glass.y > 0.0 ? 0.5 * exit.xy / exit.w + 0.5 : SCREEN_UV;
	glow += passed * EXPOSURE * textureLod(screen, screen_place, log2(max(blur_px, 1.0))).rgb;
	ALPHA = base.a;
	PREMUL_ALPHA_FACTOR = base.a;
#else
	ALPHA = base.a * (1.0 - fc_brightness(passed));
	PREMUL_ALPHA_FACTOR = base.a;
#endif
#elif defined(BLENDED) || defined(CUT_OUT)
	ALPHA = base.a;
#endif
#ifdef CUT_OUT
	ALPHA_SCISSOR_THRESHOLD = alpha_cutoff;
#endif
	ALBEDO = to_engine(base.rgb);
	EMISSION = to_engine(glow);
	METALLIC = metal;
	ROUGHNESS = rough;
	SPECULAR = sqrt(reflectance / 0.16);
}

void light() {
	// Godot does not say which lamp this is, so building/lamps.gd puts a code into the last bits of its specular amount.
	float fine = 64.0 * fract(16.0 * SPECULAR_AMOUNT);
	float code = fract(fine) == 0.0 ? fine : 0.0;
	float channel = code - 1.0;
	float seen = ATTENUATION;
	float cosine = max(dot(NORMAL, LIGHT), 0.0);
#ifdef AREA_LAMPS
	if (code >= FIRST_AREA_CODE && 4.0 * (code - FIRST_AREA_CODE) < float(AREA_LAMPS)) {
		int first = 4 * int(code - FIRST_AREA_CODE);
		vec4 x = area_lamps[first + 1];
		vec4 y = area_lamps[first + 2];
		vec2 cone = area_lamps[first + 3].xy;
		mat3 axes = mat3(VIEW_MATRIX) * mat3(x.xyz, y.xyz, cross(x.xyz, y.xyz));
		vec3 at = (view_position - (VIEW_MATRIX * vec4(area_lamps[first].xyz, 1.0)).xyz) * axes;
		float rim = fc_saturate((1.0 + normalize(at).z) / (1.0 - cone.x));
		float as_spot = max(1.0 - pow(rim, cone.y), 1e-3) / dot(at, at);
		vec3 flux = fc_area_flux(at, vec2(x.w, y.w), NORMAL * axes);
		seen *= length(flux) / as_spot;
		cosine = max(dot(flux, NORMAL * axes), 0.0) / (length(flux) + 1e-13);
		channel = area_lamps[first].w;
	}
#endif
#ifdef SHADOW_MASK
	if (code != FADING_SUN_CODE) {
		seen *= fc_masked(shadow_mask, channel);
	} else if (sun_diameter_rad > FC_WIDE_SUN_RAD) {
		seen = shadow_mask.r * (shadow_mask.r > FC_CLEAR_OF_SHADOWS ? seen : 1.0);
	} else {
		// Where the mask has no sun at all, a live shadow's light is a leak.
		seen *= mix(float(shadow_mask.r > 0.0), shadow_mask.r, smoothstep(0.8 * sun_shadow_m, sun_shadow_m, -view_position.z));
	}
#endif
	if (seen * cosine > 0.0) {
		DIFFUSE_LIGHT += LIGHT_COLOR * (seen * cosine * lobe_gains.w / PI);
		vec3 f0 = mix(vec3(reflectance), ALBEDO, METALLIC);
		vec3 shine = highlight(NORMAL, VIEW, LIGHT, ROUGHNESS * ROUGHNESS, f0) * lobe_gains.rgb;
#ifdef COAT
		shine += coat.x * highlight(NORMAL, VIEW, LIGHT, coat.y * coat.y, vec3(0.04));
#endif
		SPECULAR_LIGHT += LIGHT_COLOR * shine * (seen * (SPECULAR_AMOUNT - code / 1024.0));
	}
}
