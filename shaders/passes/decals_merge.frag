// The G-buffer's targets with all the decals over them.
#include "lib/gbuffer.glsl"

uniform sampler2D decal_albedo, decal_normal, decal_orm, decal_emission;
layout(location = 0) out vec4 out_base;
#ifdef DECAL_NORMAL
layout(location = DECAL_NORMAL) out vec4 out_normals;
#endif
#ifdef DECAL_ORM
layout(location = DECAL_ORM) out vec4 out_finish;
#endif
#ifdef DECAL_EMISSION
layout(location = DECAL_EMISSION) out vec4 out_emission;
#endif

vec3 over(vec4 top, vec3 under) { return top.rgb + under * (1.0 - top.a); }

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    out_base = texelFetch(g_base, pixel, 0);
#ifndef SHOW_LIGHTING
    out_base.rgb = over(texelFetch(decal_albedo, pixel, 0), out_base.rgb);
#endif
#ifdef DECAL_NORMAL
    vec4 bump = texelFetch(decal_normal, pixel, 0);
    out_normals = texelFetch(g_normals, pixel, 0);
    if (bump.a > 0.0) out_normals.xy = to_octahedral(over(bump, from_octahedral(out_normals.xy)));
#endif
#ifdef DECAL_ORM
    out_finish = texelFetch(g_finish, pixel, 0);
    vec3 orm = over(texelFetch(decal_orm, pixel, 0), vec3(out_finish.gr, out_base.a));
    out_finish.gr = orm.rg;
#ifndef SHOW_LIGHTING
    out_base.a = orm.b;
#endif
#endif
#ifdef DECAL_EMISSION
    out_emission = vec4(over(texelFetch(decal_emission, pixel, 0), texelFetch(g_emission, pixel, 0).rgb), 0.0);
#endif
}
