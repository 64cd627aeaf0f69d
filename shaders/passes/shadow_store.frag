// Copies a freshly drawn depth map into its place in the atlas.
uniform sampler2D depth_map;
uniform ivec2 corner;
out float out_depth;

void main() { out_depth = texelFetch(depth_map, ivec2(gl_FragCoord.xy) - corner, 0).r; }
