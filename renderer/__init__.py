"""The renderer. Nothing here imports bpy."""
