// The world. building/panoramas.gd blurs its pictures, and those of the probes.

uniform highp sampler2DArray world_pictures : filter_linear_mipmap, repeat_enable;
// For each state that shows: its tint and its layer, and the three rows that turn a direction into its picture's.
uniform vec4 worlds[WORLD_VECTORS];
uniform int world_count;

// Each mip level is blurred for a wider lobe, down to the one 8 texels wide, which is the mean under a cosine.
vec4 blurred(sampler2DArray pictures, float layer, vec3 direction, float roughness) {
	float sharpness = -2.0 * log2(max(roughness, 0.01));
	float finest = log2(float(textureSize(pictures, 0).x));
	float width_log2 = min(max(3.0 + sharpness / 2.1, 1.9 + sharpness), finest);
	vec2 uv = fc_panorama_uv(direction);
	float margin = exp2(-floor(width_log2));
	return textureLod(pictures, vec3(uv.x, clamp(uv.y, margin, 1.0 - margin), layer), finest - width_log2);
}

vec3 in_world_picture(int world, vec3 direction) {
	return direction * mat3(worlds[4 * world + 1].xyz, worlds[4 * world + 2].xyz, worlds[4 * world + 3].xyz);
}

vec3 world_reflection(vec3 direction, float roughness) {
	vec3 sum = vec3(0.0);
	for (int w = 0; w < world_count; w++) {
#ifdef WORLD_PICTURE
		sum += worlds[4 * w].rgb * blurred(world_pictures, worlds[4 * w].w, in_world_picture(w, direction), roughness).rgb;
#else
		sum += worlds[4 * w].rgb;
#endif
	}
	return sum;
}
