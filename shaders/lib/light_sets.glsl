// A set of a batch's lights is a bit for each. Include this first, as it may turn on an extension.
#if defined(LLVMPIPE) && defined(GL_ARB_shader_ballot)
#extension GL_ARB_shader_ballot : enable
// llvmpipe reads a light once for all the pixels that it shades together, but only if it knows that they share it.
int shared_light(int own) { return readFirstInvocationARB(own); }
#else
int shared_light(int own) { return own; }
#endif

uvec4 light_bit(int i) { return uvec4(equal(ivec4(i >> 5), ivec4(0, 1, 2, 3))) << (i & 31); }

// Takes the first light out of a set that has one, unless this pixel must wait for a neighbour to take an earlier one.
bool take_light(inout uvec4 set, out int i) {
    uint word = set.x != 0u ? set.x : set.y != 0u ? set.y : set.z != 0u ? set.z : set.w;
    int own = (set.x != 0u ? 0 : set.y != 0u ? 32 : set.z != 0u ? 64 : 96) + findLSB(word);
    i = shared_light(own);
    set = i == own ? set & ~light_bit(i) : set;
    return i == own;
}
