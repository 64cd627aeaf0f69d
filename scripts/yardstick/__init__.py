"""Four scenes built from stock Blender features, and the means to run other renderers on them."""
