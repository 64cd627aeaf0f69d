// Of the planes that a probe's feelers met, the nearest few that more than a stray feeler agrees on.
#include "bake/probes.glsl"

// For each probe, the plane that each feeler met.
uniform sampler2D feelers;
uniform int feeler_count;
layout(location = 0) out vec4 out_fences[4];

void main() {
    int first = job_number() * feeler_count, count = 0;
    vec4 fences[4] = vec4[](vec4(0.0, 1.0, 0.0, 2.0), vec4(0.0, 1.0, 0.0, 2.0), vec4(0.0, 1.0, 0.0, 2.0), vec4(0.0, 1.0, 0.0, 2.0));
    // A bit for each feeler whose hit is dealt with.
    uvec2 done = uvec2(0u);
    for (int attempt = 0; attempt < 8 && count < 4; attempt++) {
        vec4 best = vec4(0.0);
        float least = 1e9;
        for (int i = 0; i < feeler_count; i++) {
            vec4 plane = entry(feelers, first + i);
            // A plane that misses all the cells around the probe fences nothing off.
            bool useful = (done[i >> 5] >> (i & 31) & 1u) == 0u && plane.w < min(dot(abs(plane.xyz), vec3(1.0)), 1.9);
            float distance = plane.w / max(-dot(plane.xyz, on_sphere(i, feeler_count)), 1e-9);
            best = useful && distance < least ? plane : best;
            least = useful ? min(least, distance) : least;
        }
        if (least == 1e9) break;
        int votes = 0;
        uvec2 agreeing = uvec2(0u), beyond = uvec2(0u);
        for (int i = 0; i < feeler_count; i++) {
            vec4 plane = entry(feelers, first + i);
            vec3 feeler = on_sphere(i, feeler_count);
            float height = best.w + dot(best.xyz, feeler) * min(plane.w / max(-dot(plane.xyz, feeler), 1e-9), 100.0);
            bool agrees = plane.w < 100.0 && abs(height) < 0.03 + 0.25 * best.w && dot(plane.xyz, best.xyz) > 0.8;
            votes += int(agrees);
            agreeing |= uvec2(i < 32, i >= 32) * (uint(agrees) << (i & 31));
            beyond |= uvec2(i < 32, i >= 32) * (uint(height < 0.01) << (i & 31));
        }
        done |= votes >= 3 ? beyond : agreeing;
        for (int k = 0; k < 4; k++) fences[k] = votes >= 3 && k == count ? best : fences[k];
        count += int(votes >= 3);
    }
    for (int k = 0; k < 4; k++) out_fences[k] = fences[k];
}
