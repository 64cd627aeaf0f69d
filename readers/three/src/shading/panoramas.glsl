// The world and the probes, as common/ambient.glsl asks for them. reflections.js fills the tables. Layer 0 is the world.

// A panorama is one layer of octahedral maps, whose outer texels lie on the rim. The sharp one is as tall as the layer,
// the next half as tall, and the other four have this side. The last is the mean under a cosine.
const float FC_BLUR_PX = 32.0;
const float FC_LAST_BLUR = 5.0;
// The roughness of map n is (n / 5) to this power.
const float FC_BLUR_POWER = 1.333;

vec2 fc_octahedral(vec3 direction) {
    vec3 d = direction / (abs(direction.x) + abs(direction.y) + abs(direction.z) + 1e-20);
    vec2 folded = (vec2(1.0) - abs(d.zx)) * (step(vec2(0.0), d.xz) * 2.0 - vec2(1.0));
    return (d.y < 0.0 ? folded : d.xz) * 0.5 + vec2(0.5);
}

vec4 fc_blur(int layer, float number, vec2 at) {
    vec4 panoramas = fc_value(FC_PANORAMAS);
    float side = panoramas.x;
    vec3 small = vec3(side + FC_BLUR_PX * mod(number, 2.0), 0.5 * side + FC_BLUR_PX * (floor(0.5 * number) - 1.0), FC_BLUR_PX);
    vec3 tile = number > 1.5 ? small : vec3(side * number, 0.0, side / (1.0 + number));
    return fc_panorama((tile.xy + vec2(0.5) + at * (tile.z - 1.0)) / vec2(1.5 * side, side), layer) * vec4(vec3(panoramas.y), 1.0);
}

vec4 fc_blurred(int layer, vec3 direction, float roughness) {
    vec2 at = fc_octahedral(direction);
    float number = FC_LAST_BLUR * pow(clamp(roughness, 1e-6, 0.999), 1.0 / FC_BLUR_POWER);
    return mix(fc_blur(layer, floor(number), at), fc_blur(layer, floor(number) + 1.0, at), fract(number));
}

vec4 fc_matt(int layer, vec3 normal) {
    return fc_blur(layer, FC_LAST_BLUR, fc_octahedral(normal));
}

vec4 fc_ambient_options() {
    return fc_value(FC_OPTIONS);
}

vec4 fc_probe_record(int i) {
    return fc_value(fc_first_probe() + i);
}

vec4 fc_probe_matt(int probe, vec3 normal) {
    return fc_matt(probe + 1, normal);
}

vec4 fc_probe_blurred(int probe, vec3 direction, float roughness) {
    return fc_blurred(probe + 1, direction, roughness);
}

vec3 fc_world_matt(vec3 normal) {
    return fc_has_world_picture() ? fc_matt(0, normal).xyz : fc_value(FC_PLAIN_WORLD).xyz;
}

vec3 fc_world_blurred(vec3 direction, float roughness) {
    return fc_has_world_picture() ? fc_blurred(0, direction, roughness).xyz : fc_value(FC_PLAIN_WORLD).xyz;
}

vec3 fc_background(vec3 direction) {
    vec4 first = fc_value(FC_SKIES + 3);
    vec3 second = fc_value(FC_SKIES + 7).xyz;
    vec3 color = first.xyz + second;
    if (first.w > 0.0) {
        color = fc_world_blurred(direction, first.w);
    } else if (fc_has_world_picture()) {
        color = fc_sky(fc_panorama_uv(fc_turn(fc_value_rows(FC_SKIES), direction))).xyz * first.xyz;
        if (fc_largest(second) > 0.0) {
            color += fc_second_sky(fc_panorama_uv(fc_turn(fc_value_rows(FC_SKIES + 4), direction))).xyz * second;
        }
    }
    return color;
}
