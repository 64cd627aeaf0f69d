"""Shadow maps. `maps` runs the rest: `survey` and `cascades` plan them, and `atlas` draws and keeps them."""
