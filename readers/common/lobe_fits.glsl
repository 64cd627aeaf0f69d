// Written by scripts/fit_lobes.py. For each round lobe: its turn, its widening and its weight.

vec3 fc_lobe_fit_0(vec4 by_slant, vec4 by_roughness) {
    return vec3(
        dot(by_slant, mat4(vec4(-0.685, 1.231, 0.213, -0.050), vec4(-6.198, -3.601, -2.073, -0.950), vec4(10.526, 4.883, 2.977, 1.768), vec4(-4.619, -2.637, -0.941, -0.867)) * by_roughness),
        dot(by_slant, mat4(vec4(-0.600, 1.618, -1.184, 0.570), vec4(1.636, -1.213, -1.565, 0.912), vec4(0.208, -0.699, -0.632, 0.924), vec4(-0.773, 0.104, 0.330, 1.176)) * by_roughness),
        dot(by_slant, mat4(vec4(-2.161, -0.695, -1.009, 3.798), vec4(5.044, 3.062, -0.916, -1.024), vec4(-2.409, -0.508, -2.291, -2.430), vec4(2.022, 2.932, 1.213, 0.506)) * by_roughness));
}

vec3 fc_lobe_fit_1(vec4 by_slant, vec4 by_roughness) {
    return vec3(
        dot(by_slant, mat4(vec4(-0.405, 2.175, -4.936, 2.425), vec4(0.060, 1.130, 1.745, -0.645), vec4(-2.145, -1.924, -0.361, -2.300), vec4(1.045, 0.884, 2.165, 0.921)) * by_roughness),
        dot(by_slant, mat4(vec4(0.199, -0.763, 0.073, -0.253), vec4(-0.405, 1.792, -0.487, 0.682), vec4(-0.103, -1.402, -1.415, 0.573), vec4(0.284, -0.175, -0.059, 0.823)) * by_roughness),
        dot(by_slant, mat4(vec4(2.592, 0.774, -4.538, 1.208), vec4(-3.159, 1.175, 2.253, 3.729), vec4(1.928, 0.678, 0.610, 0.305), vec4(0.053, -2.326, -2.299, -2.512)) * by_roughness));
}

vec3 fc_lobe_fit_2(vec4 by_slant, vec4 by_roughness) {
    return vec3(
        dot(by_slant, mat4(vec4(0.131, -0.456, 0.443, -0.206), vec4(2.925, -3.570, 0.138, 0.473), vec4(0.448, -1.621, 0.459, -0.412), vec4(-1.488, 0.370, 1.715, 0.548)) * by_roughness),
        dot(by_slant, mat4(vec4(-0.216, 0.876, -0.524, -1.535), vec4(0.866, -1.735, 0.866, 2.542), vec4(-1.361, -2.231, -0.379, -0.400), vec4(0.190, 1.381, 1.465, -0.445)) * by_roughness),
        dot(by_slant, mat4(vec4(0.990, 0.893, 6.283, -4.413), vec4(-1.148, -3.751, -0.984, -2.431), vec4(0.915, 0.110, 1.879, 2.275), vec4(-1.803, -0.432, 1.207, 2.096)) * by_roughness));
}
