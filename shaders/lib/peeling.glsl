// Whether a surface belongs to a later layer than one at `layer_m`. Depths that agree to a few bits are one surface.
bool is_behind(float depth_m, float layer_m) { return depth_m > layer_m + 1e-6 * abs(layer_m); }

// Every program must find the same depth for a fragment. Without `precise`, a driver may work it out at the vertices.
float layer_depth_m(vec3 offset, vec3 forward) {
    precise float depth_m = offset.x * forward.x + offset.y * forward.y + offset.z * forward.z;
    return depth_m;
}
