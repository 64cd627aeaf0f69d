"""Keeps a `Scene` in step with a depsgraph, and reads as little of that as it can."""

from typing import Any

import bpy
import numpy as np
from msgspec.structs import replace

from ....renderer.formats.targets import unpreviewed
from ....renderer.photometry.units import BLENDER_EV100
from ....renderer.protocol.changes import ChangeTracker
from ....renderer.scene.budget import has_budget
from ....renderer.scene.scene import TABLES, Scene
from ....renderer.scene.settings import DIAGRAM_VIEWS, MEASURED_VIEWS, Settings
from ...capture.color_space import wide_working_space
from ...capture.context import Capture
from ...capture.images import Images
from ...capture.placements import collection_masks
from ...capture.settings import capture_settings, film_matrix
from ...capture.sync import SceneSync
from ...properties.declared import ours
from ...properties.stand_ins import stand_ins_of
from .edits import Edits, ray_visibility
from .walk import LiveWalk
from .worlds import Environments

# Finding each by name takes longer than a walk does beyond this.
_MAX_REVISITS = 300
# The lamps that shine alone in viewports, by their objects' names.
soloed: set[str] = set()


def _visible(context: Any) -> dict[str, bpy.types.Object]:
    """With local view, and all else that one viewport can hide."""
    return {obj.name_full: obj for obj in context.visible_objects}


def _shared_inputs(capture: Capture, context: Any) -> tuple:
    """What every mesh or material depends on, though Blender does not report them when it changes."""
    layer = context.view_layer
    return (
        capture.metres_per_unit,
        (layer.use_solid, layer.use_strand, layer.use_volumes, wide_working_space()),
        layer.material_override and layer.material_override.name_full,
        *collection_masks(layer.layer_collection),
        *(entry.stand_in and entry.stand_in.name_full for entry in stand_ins_of(context.scene)),
    )


def _for_viewport(settings: Settings) -> Settings:
    """Without what Blender applies to the finished picture, so that changing it draws nothing again."""
    exposed = has_budget(settings) or settings.view in MEASURED_VIEWS + DIAGRAM_VIEWS
    return replace(
        settings,
        ev100=settings.ev100 if exposed else BLENDER_EV100,
        view_transform="agx",
        white_balance_k=None,
        white_balance_tint=0.0,
    )


class LiveScene:
    """The things in `scene` are replaced when they change, and only then."""

    def __init__(self) -> None:
        self.scene, self.settings = Scene(), Settings()
        # The scene and settings before Preview Target strips them. Bakes are made from these.
        self.whole = self.scene, self.settings
        self.edits = Edits(everything=True)
        self.environments = Environments()
        self._images = Images(self.environments, self.environments.is_awaited)
        self._sync = SceneSync(images=self._images)
        self._walk: LiveWalk | None = None
        self._tracker = ChangeTracker(frozen=True)
        self._captured = Settings()
        self.film = np.eye(4, dtype=np.float32)
        self._shared: tuple = ()
        self._world, self._rays = 0, b""

    def read(self, context: Any, depsgraph: bpy.types.Depsgraph) -> set[str]:
        """Takes up the edits. Returns the names of the tables that changed, and "settings" if those did."""
        edits, self.edits = self.edits, Edits()
        capture, walk, self._walk = self._sync.capture(depsgraph), self._walk, None
        self._images.forget(edits.images)
        rays, self._rays = self._rays, ray_visibility()
        edits.everything |= edits.skipped and rays != self._rays
        if self.environments.awaits_sky and not self.environments.run:
            edits.everything, self.environments.awaits_sky = True, False
        if edits.scene or edits.other or edits.everything or edits.images or not walk:
            self._read_scene(capture, context, edits)
        if edits.everything or not walk or not self._revisit(walk, capture, context, edits):
            self.environments.prepare(capture)
            walk = LiveWalk(capture, set(_visible(context)), edits, None if edits.everything else walk)
            self._images.keep_only(walk.scene)
        # Only now, so that all is read afresh after a failure.
        self._walk = walk
        old_film, self.film = self.film, film_matrix(context.scene)
        return self._publish(walk.scene) | (set() if np.array_equal(old_film, self.film) else {"settings"})

    def _read_scene(self, capture: Capture, context: Any, edits: Edits) -> None:
        old, new = self._captured, _for_viewport(capture_settings(capture))
        shared = *_shared_inputs(capture, context), new.lightmap_uvs
        world = hash(capture.world and capture.world.original)
        edits.everything |= shared != self._shared
        edits.other |= world != self._world or replace(old, time_s=new.time_s, ev100=new.ev100, view=new.view) != new
        self._captured, self._shared, self._world = new, shared, world

    @staticmethod
    def _revisit(walk: LiveWalk, capture: Capture, context: Any, edits: Edits) -> bool:
        if edits.other or edits.images or len(edits.objects) > _MAX_REVISITS:
            return False
        # What the target lacks is taken out of a whole walk.
        if ours(capture.scene).preview_target:
            return False
        if any(entry.name in edits.materials for entry in stand_ins_of(capture.scene)):
            return False
        walk.resume(capture, edits)
        if edits.scene and not walk.revisit_visibility(_visible(context)):
            return False
        kinds: list[tuple[Any, Any, Any]] = [
            (bpy.data.materials, edits.materials, walk.revisit_material),
            (bpy.data.objects, edits.objects, walk.revisit_object),
        ]
        for blocks, addresses, revisit in kinds:
            for address in addresses.values():
                if (block := blocks.get(address)) is None or not revisit(block.evaluated_get(capture.depsgraph)):
                    return False
        walk.finish()
        return True

    def _publish(self, scene: Scene) -> set[str]:
        old, self.settings = self.settings, self._captured
        if alone := {key: light for key, light in scene.lights.items() if not soloed.isdisjoint(light.lineage)}:
            scene, self.settings = replace(scene, lights=alone), replace(self.settings, world_color=(0.0, 0.0, 0.0))
        self.scene.apply(changes := self._tracker.changes_to(scene))
        self.whole = unpreviewed(scene, self.settings) if self.settings.preview_target else (self.scene, self.settings)
        return set(filter(changes.ids, TABLES)) | ({"settings"} if old != self.settings else set())
