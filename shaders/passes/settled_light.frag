// Copies the light of the blocks that have settled. With HIDES, it writes the nearest depth there instead.
uniform sampler2D settled, light;
uniform float gain;
out vec4 out_color;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    if (texelFetch(settled, pixel / SETTLED_BLOCK_PX, 0).r == 0.0) discard;
#ifdef HIDES
    gl_FragDepth = 0.0;
#else
    out_color = texelFetch(light, pixel, 0) * gain;
#endif
}
