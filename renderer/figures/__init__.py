"""Pictures and text that explain light: polar plots, false colour and the facts of a luminaire."""
