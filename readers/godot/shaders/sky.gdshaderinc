uniform highp sampler2DArray backgrounds : filter_linear, repeat_enable;
uniform mat4 level_from_world;
// Below 0, the background is the sharp picture.
uniform float background_blur;
// It replaces the world where its alpha is 1.
uniform vec4 background_color;

void sky() {
	vec3 direction = normalize(mat3(level_from_world) * EYEDIR);
	vec3 seen = vec3(0.0);
#ifdef WORLD_PICTURE
	bool is_sharp = !AT_CUBEMAP_PASS && background_blur < 0.0;
#else
	bool is_sharp = false;
#endif
	if (!is_sharp) {
		seen = world_reflection(direction, AT_CUBEMAP_PASS ? 0.0 : background_blur);
	} else {
		float margin = 0.5 / float(textureSize(backgrounds, 0).y);
		for (int w = 0; w < world_count; w++) {
			vec2 uv = fc_panorama_uv(in_world_picture(w, direction));
			seen += worlds[4 * w].rgb * textureLod(backgrounds, vec3(uv.x, clamp(uv.y, margin, 1.0 - margin), worlds[4 * w].w), 0.0).rgb;
		}
	}
	COLOR = to_engine(AT_CUBEMAP_PASS ? seen : mix(seen, background_color.rgb, background_color.a));
}
