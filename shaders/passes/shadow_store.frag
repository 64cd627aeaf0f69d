// Copies a freshly drawn map into its place in the atlas.
uniform sampler2D depth_map, veil_map;
uniform ivec2 corner;
layout(location = 0) out float out_depth;
#ifdef VEILS
layout(location = 1) out vec2 out_veil;
#endif

void main() {
    ivec2 texel = ivec2(gl_FragCoord.xy) - corner;
    out_depth = texelFetch(depth_map, texel, 0).r;
#ifdef VEILS
    out_veil = texelFetch(veil_map, texel, 0).ra;
#endif
}
