"""Baking in Blender: the button, where the results are kept, and how renders and exports take them up."""
