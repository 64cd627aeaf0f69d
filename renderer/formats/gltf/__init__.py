"""glTF 2.0. `reader` turns a file into a scene; `editor` adds to a file that another program wrote."""
