// Entries of the lists that gpu/tables.py makes.
vec4 entry(sampler2D list, int i) { return texelFetch(list, ivec2(i & 8191, i >> 13), 0); }
uvec4 entry(usampler2D list, int i) { return texelFetch(list, ivec2(i & 8191, i >> 13), 0); }
