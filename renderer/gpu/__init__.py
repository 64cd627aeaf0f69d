"""The GL context, and the copy of a scene that lives on the GPU."""
