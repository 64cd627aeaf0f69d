"""The steps of a frame. `frame` lists them in order."""
