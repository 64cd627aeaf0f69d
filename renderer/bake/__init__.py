"""Light that is ray traced: one tracer, a cache of the light on surfaces, and the bakes and meters that use them."""
