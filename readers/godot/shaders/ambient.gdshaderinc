// What common/ambient.gdshaderinc needs to know of the world and the probes. All vectors are in the level's space.

uniform vec3 world_harmonics[9];
uniform int volume_count;
uniform float floor_light;

vec4 fc_ambient_options() {
	return vec4(float(volume_count), floor_light, 0.0, 0.0);
}

bool fc_is_rough() {
	return IS_ROUGH > 0;
}

bool fc_is_smooth() {
	return false;
}

vec3 fc_world_matt(vec3 n) {
	vec3 sum = world_harmonics[0];
#ifdef WORLD_PICTURE
	sum += world_harmonics[1] * n.x + world_harmonics[2] * n.y + world_harmonics[3] * n.z;
	sum += world_harmonics[4] * (n.x * n.y) + world_harmonics[5] * (n.y * n.z) + world_harmonics[6] * (n.x * n.z);
	sum += world_harmonics[7] * (3.0 * n.z * n.z - 1.0) + world_harmonics[8] * (n.x * n.x - n.y * n.y);
#endif
	return max(sum, vec3(0.0));
}

vec3 fc_world_blurred(vec3 direction, float roughness) {
	return world_reflection(direction, roughness);
}

int fc_probe_count() {
	return PROBE_COUNT;
}

bool fc_probes_are_automatic() {
	return PROBES_ARE_AUTOMATIC > 0;
}

// Uniforms are faster to read, but have room for only so many.
#ifdef PROBE_RECORDS
uniform vec4 probe_records[PROBE_RECORDS];

vec4 fc_probe_record(int i) {
	return probe_records[i];
}
#else
vec4 fc_probe_record(int i) {
	return fc_record(6 * volume_count + i);
}
#endif

// A layer for each term of each probe.
uniform highp sampler2DArray probe_pictures : filter_linear_mipmap, repeat_enable;

vec4 fc_probe_blurred(int probe, vec3 direction, float roughness) {
	vec4 sum = blurred(probe_pictures, float(probe * TERMS) + footcandle_terms[0].w, direction, roughness);
#if TERMS > 1
	sum.rgb *= footcandle_terms[0].rgb;
	if (footcandle_term_count > 1) {
		for (int t = 1; t < footcandle_term_count; t++) {
			sum.rgb += footcandle_terms[t].rgb * blurred(probe_pictures, float(probe * TERMS) + footcandle_terms[t].w, direction, roughness).rgb;
		}
	}
#endif
	return sum;
}

vec4 fc_probe_matt(int probe, vec3 normal) {
	return fc_probe_blurred(probe, normal, 1.0);
}
