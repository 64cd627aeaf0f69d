"""Luminaire files. `reader` takes either format; `cycles` is what Blender's IES node makes of one."""
