"""Export: Blender's own glTF exporter writes the meshes, materials, skins and animation, and we finish its file."""
