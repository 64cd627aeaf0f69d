"""The engines that have a reader."""

from .godot import draw_in_godot, race_in_godot
from .three import draw_in_three, race_in_three

# Each one's name as an export's target.
TARGETS = {"three.js": "threejs", "Godot": "godot"}
ENGINES = {"three.js": draw_in_three, "Godot": draw_in_godot}
RACES = {"three.js": race_in_three, "Godot": race_in_godot}
