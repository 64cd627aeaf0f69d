// Whether a surface belongs to a later layer than one at `layer_m`. Depths that agree to a few bits are one surface.
bool is_behind(float depth_m, float layer_m) { return depth_m > layer_m + 1e-6 * abs(layer_m); }
