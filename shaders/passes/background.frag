// Adds what shows where there is no surface.
#include "lib/gbuffer.glsl"
#include "lib/panorama.glsl"
#include "lib/world.glsl"

uniform sampler2D background_panorama;
// It multiplies the panorama, if that is shown.
uniform vec3 background_color;
uniform float background_blur;
out vec4 out_color;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    if (pixel_of(g_depth, pixel).r < FAR) discard;
    vec3 color = background_color, direction = panorama_from_world * normalize(ray_direction(gl_FragCoord.xy));
#if defined(SHARP)
    color *= textureLod(background_panorama, panorama_uv(direction), 0.0).rgb;
#elif defined(BLURRED)
    color *= blurred(world_blurs, 0.0, direction, background_blur).rgb;
#endif
    out_color = vec4(color * pixel_weight(pixel).rgb, 0.0);
}
