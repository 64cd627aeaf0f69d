"""Reads the evaluated depsgraph into the renderer's plain data. Previews and exports share this code."""
