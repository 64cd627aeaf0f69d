"""Bake, Clear and Suggest Probes."""

import functools
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....renderer.core.diagnostics import Diagnostic
from ....renderer.core.errors import FootcandleError
from ....renderer.protocol.commands import SuggestProbes
from ....renderer.protocol.messages import Reply
from ....renderer.scene.bake_orders import SURFACES
from ....renderer.scene.lightmap_summary import LightmapSummary, summary_of
from ....renderer.scene.probes import Probe
from ....renderer.scene.scene import Scene
from ....renderer.scene.transforms import Y_UP_FROM_Z_UP, box_around, transform_boxes, transform_points, union_box
from ...bakes import warm
from ...bakes.baking import Baking
from ...bakes.states import StateBakings
from ...bakes.store import clear_bakes, has_bakes, mark_edited, store_bakes, stored_bakes
from ...bakes.watch import current_period, start_watching
from ...capture.context import Capture, gltf_from_blender, metres_per_unit
from ...capture.quiet import unwatched
from ...capture.sync import SceneSync
from ...client.client import Client, Exchange, answered
from ...properties.declared import ours
from ...properties.states import states_of
from ..jobs import RendererJob
from . import previews


def _box_of(objects: list[bpy.types.Object], scene: Scene, capture: Capture) -> np.ndarray:
    names, boxes = {obj.name_full for obj in objects}, []
    for item in (item for item in scene.instances.values() if not names.isdisjoint(item.lineage)):
        boxes += [
            transform_boxes(item.matrices, box_around(part.positions)) for part in scene.meshes[item.mesh].primitives
        ]
    for obj in (obj for obj in objects if obj.type != "MESH"):
        # An empty's cube marks a region out.
        half_size = obj.empty_display_size if obj.type == "EMPTY" and not obj.is_instancer else 0
        boxes.append(
            transform_boxes(capture.placed(obj.matrix_world), np.array([[0] * 3, [half_size] * 3], float))[None]
        )
    if not boxes:
        raise FootcandleError("Nothing that is rendered is selected. Select the objects to bake around.")
    return union_box(np.concatenate(boxes))


class FOOTCANDLE_OT_bake(RendererJob, bpy.types.Operator):
    """Bake grids, reflection probes, lightmaps and vertex light, and keep them in this file"""

    bl_idname = "footcandle.bake"
    bl_label = "Bake"
    bl_options = {"UNDO"}
    activity = "baking"
    reads_every_state = True
    __annotations__ = {
        "what": bpy.props.EnumProperty(
            name="What",
            items=[
                ("STALE", "Stale", "Everything that is not baked yet, or has changed since its bake"),
                ("ALL", "Everything", "All, whether stale or not"),
                ("SELECTED", "Selected Probes", "The selected volumes and probes"),
                ("ACTIVE", "This Probe", "The active volume or probe"),
                ("REGION", "Around Selection", "Only what is near the selected objects; the rest stays as it is"),
            ],
            options={"SKIP_SAVE"},
        ),
        "margin_m": bpy.props.FloatProperty(
            name="Margin (m)", description="How far around the selection a region reaches", default=1.5, min=0
        ),
    }

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("The scene is linked. Bake it in its own file")
        return context.scene.library is None

    def prepare(self, context: bpy.types.Context) -> None:
        start_watching(context.scene)

    def new_client(self: Any) -> Client:
        if self.what == "ALL":
            warm.stop_client()
        self._client_is_warm = warm.has_client()
        return warm.take_client()

    def keeps(self: Any, client: Client) -> bool:
        if worth_it := self._client_is_warm or (SURFACES in self._keys and self.what != "REGION"):
            warm.keep_client(client)
        return worth_it

    def cancel(self: Any, context: bpy.types.Context) -> None:
        RendererJob.cancel(self, context)
        if uid := getattr(self, "_previewed_uid", None):
            previews.show(uid, None)

    def ask(self: Any, capture: Capture, client: Client) -> Exchange:
        context, (scene, settings), region = bpy.context, SceneSync.read(capture), None
        baking = StateBakings(context.scene, scene, self.states.of(scene, settings))
        self._bakings = baking.bakings
        self._scene_name = context.scene.name_full
        for message in capture.messages:
            self.warn(message)
        chosen = [obj for obj in ([context.object] if self.what == "ACTIVE" else context.selected_objects) if obj]
        lacking = {name: own.lacking if self.what == "STALE" else own.all for name, own in self._bakings.items()}
        self._names = [name for name, keys in lacking.items() if keys]
        self._keys = [key for key in baking.all if any(key in keys for keys in lacking.values())]
        if self.what == "REGION":
            region = _box_of(chosen, scene, capture) + np.array([[0], [self.margin_m]])
        elif self.what in ("SELECTED", "ACTIVE"):
            names = {obj.name_full for obj in chosen}
            self._keys = [key for key in baking.all if key in names or key.partition("/")[0] in names]
            if not self._keys:
                raise FootcandleError("No volume or sphere probe that can be baked is selected. Select one.")
        if not self._keys:
            return answered(Reply())
        exchange, uid = baking.ask(client, self._names, self._keys, self.warn, region), context.scene.session_uid
        if (
            SURFACES not in self._keys
            or region is not None
            or not (self.options.is_invoke and previews.has_viewports(uid))
        ):
            return exchange
        active = self.states.of(scene, settings)[self.states.active]
        self._previewed_uid, shown = uid, Baking(context.scene, active.on(scene), active.settings)
        return previews.with_previews(uid, functools.partial(shown.ask_unfinished, client, self.warn), exchange)

    def finish(self: Any, context: bpy.types.Context, reply: Reply) -> None:
        scene = next((scene for scene in bpy.data.scenes if scene.name_full == self._scene_name), context.scene)
        made, stale = dict(zip(self._names, StateBakings.made(reply), strict=False)), False
        for name, baking in self._bakings.items():
            if baking.state and all(state.uid != baking.state for state in states_of(scene)):
                continue
            stored = baking.merged(self._keys, made[name]) if name in made else stored_bakes(scene, baking.state)
            if name in made:
                with unwatched():
                    store_bakes(scene, stored, baking.state)
            stale |= (left := baking.leaves_stale(stored))
            # The author may have gone on working meanwhile.
            mark_edited(scene, left or baking.period.ended, baking.state)
        for message in dict.fromkeys(message for bakes in made.values() for message in bakes.messages):
            self.warn(Diagnostic("reduced", "", message))
        if stale and self.what == "REGION":
            text = "The scene has also changed outside that region, so the bake is still stale. Press Bake."
            self.warn(Diagnostic("stale_bake", "", text))
        states = f" for {', '.join(made)}" * (len(self._bakings) > 1)
        first = next(iter(made.values()), None)
        self.report({"INFO"}, f"Baked {first.in_words()}{states}" if first else "Every bake is up to date")


class FOOTCANDLE_OT_estimate_lightmaps(RendererJob, bpy.types.Operator):
    """Show the number of atlases, their density and their download size, without baking"""

    bl_idname = "footcandle.estimate_lightmaps"
    bl_label = "Estimate"
    activity = "laying out lightmaps"

    def prepare(self, context: bpy.types.Context) -> None:
        start_watching(context.scene)

    def ask(self, capture: Capture, client: Client) -> Exchange:
        self._baking = Baking(bpy.context.scene, *SceneSync.read(capture))
        self._made_for = _layout_options(bpy.context.scene)
        return self._baking.ask_unfinished(client, self.warn, rounds=0)

    def finish(self, context: bpy.types.Context, reply: Any) -> None:
        if not (summary := summary_of(reply.bakes.surfaces)).sides_px:
            raise FootcandleError("No object would get a lightmap. Set Surfaces to Lightmap.")
        self._baking.period.estimate = self._made_for, summary
        for message in reply.bakes.messages:
            self.warn(Diagnostic("reduced", "", message))
        text = (
            f"Atlases: {summary.atlases}, {summary.used_share:.0%} used, at {summary.texels_per_m:.3g} texels a metre"
        )
        self.report({"INFO"}, text)


def _layout_options(scene: bpy.types.Scene) -> tuple:
    group = ours(scene)
    return group.baked_light, group.target, group.lightmap_size_px, group.lightmap_texels_per_m, group.lightmap_uvs


def current_estimate(scene: bpy.types.Scene) -> LightmapSummary | None:
    """Unless the scene or the settings have been edited since."""
    made_for, summary = current_period(scene).estimate or ((), None)
    return summary if made_for == _layout_options(scene) else None


class FOOTCANDLE_OT_clear_bakes(bpy.types.Operator):
    """Take all this scene's bakes, and their images, out of the file"""

    bl_idname = "footcandle.clear_bakes"
    bl_label = "Clear"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return has_bakes(context.scene) and context.scene.library is None

    def execute(self, context: bpy.types.Context) -> set[Any]:
        clear_bakes(context.scene)
        warm.stop_client()
        return {"FINISHED"}


def _add_probe(context: bpy.types.Context, probe: Probe) -> bpy.types.Object:
    data: Any = bpy.data.lightprobes.new(probe.name, "SPHERE")
    obj = bpy.data.objects.new(probe.name, data)
    context.collection.objects.link(obj)
    walls = probe.parallax[1]
    # Its own Z is up, as Blender's is.
    obj.matrix_world = Matrix((np.linalg.inv(gltf_from_blender(context.scene)) @ walls @ Y_UP_FROM_Z_UP).tolist())
    data.influence_type = data.parallax_type = "BOX"
    data.use_custom_parallax, data.parallax_distance, data.influence_distance, data.falloff = True, 1, 1.08, 0.075
    data.clip_start = probe.near_m / metres_per_unit(context.scene)
    ours(data).priority = probe.options.priority
    ours(data).capture_offset = transform_points(np.linalg.inv(walls @ Y_UP_FROM_Z_UP), probe.position)
    return obj


class FOOTCANDLE_OT_suggest_probes(RendererJob, bpy.types.Operator):
    """Add a reflection probe with a fitted box to each room or open area that has none"""

    bl_idname = "footcandle.suggest_probes"
    bl_label = "Suggest Probes"
    bl_options = {"UNDO"}
    activity = "looking for rooms"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT" and context.scene.library is None

    def ask(self, capture: Capture, client: Client) -> Exchange:
        scene, settings = SceneSync.read(capture)
        self._taken = [probe.position for probe in scene.probes.values() if probe.shape != "plane"]
        return client.exchange(scene, settings, SuggestProbes(), self.warn)

    def finish(self, context: bpy.types.Context, reply: Reply) -> None:
        found = list(reply.bakes.probes.values())
        # A probe that is there already serves the smallest box that it is in.
        for position in self._taken:
            around = [p for p in found if np.abs(transform_points(np.linalg.inv(p.parallax[1]), position)).max() < 1]
            smallest = min(around, key=lambda probe: np.linalg.det(probe.matrix), default=None)
            found = [probe for probe in found if probe is not smallest]
        for obj in context.selected_objects if found else ():
            obj.select_set(False)
        for probe in found:
            _add_probe(context, probe).select_set(True)
        self.report({"INFO"}, f"Added {len(found)} probe(s)" if found else "No room without a probe was found")


CLASSES = (
    FOOTCANDLE_OT_bake,
    FOOTCANDLE_OT_estimate_lightmaps,
    FOOTCANDLE_OT_clear_bakes,
    FOOTCANDLE_OT_suggest_probes,
)
