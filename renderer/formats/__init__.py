"""Files and messages: glTF, the sidecar, images, and the channel between Blender and the renderer."""
