"""Typed plain data: all that a glTF and its sidecar can say, in metres, with +Y up."""
