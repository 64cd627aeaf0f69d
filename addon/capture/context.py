"""What every part of one capture shares."""

import bpy
import mathutils
import numpy as np

from ...renderer.scene.transforms import Y_UP_FROM_Z_UP
from .images import Images


class Capture:
    def __init__(self, depsgraph: bpy.types.Depsgraph, images: Images) -> None:
        self.depsgraph = depsgraph
        self.scene: bpy.types.Scene = depsgraph.scene_eval
        self.images = images
        units = self.scene.unit_settings
        # Rounded, because Blender holds it in single precision.
        self.metres_per_unit = 1.0 if units.system == "NONE" else float(f"{units.scale_length:.7g}")
        self._gltf_from_blender = Y_UP_FROM_Z_UP @ np.diag([*[self.metres_per_unit] * 3, 1])
        # A dictionary, as a set that keeps its order.
        self.messages: dict[str, None] = {}

    def say(self, message: str) -> None:
        self.messages[message] = None

    def placed(self, matrices: mathutils.Matrix | np.ndarray) -> np.ndarray:
        """Blender's world matrices in metres, with +Y up."""
        return self._gltf_from_blender @ np.asarray(matrices)


def instance_id(instance: bpy.types.DepsgraphObjectInstance) -> str:
    """The object's name with its library; for an instance, after that of the object that places it."""
    name = instance.object.name_full
    return f"{instance.parent.name_full}/{name}" if instance.is_instance else name
