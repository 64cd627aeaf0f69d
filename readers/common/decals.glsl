// How much of a surface a decal covers, before its opacity and its albedo's alpha. `at` is in its cube, and `cosine` is
// between its +Z and the surface's normal. It fades in from the first of `cosines` to the second.
float fc_decal_cover(vec3 at, float cosine, vec2 cosines, float edge_fade) {
    vec2 inside = clamp((vec2(1.0) - abs(at.xy)) / max(edge_fade, 1e-6), vec2(0.0), vec2(1.0));
    return abs(at.z) > 1.0 ? 0.0 : inside.x * inside.y * fc_saturate((cosine - cosines.x) / (cosines.y - cosines.x));
}

// `at` is in the decal's cube, with the cosine of the surface's turn from it. `fades` are that cosine's two limits, the
// edge fade and the opacity. `far` is where it starts to fade with the distance, and over what length.
float fc_decal_alpha(vec4 at, vec4 fades, vec2 far, float distance_m) {
    return fc_decal_cover(at.xyz, at.w, fades.xy, fades.z) * fades.w * fc_saturate(1.0 - (distance_m - far.x) / far.y);
}
