"""Races Rendered viewports of 960x540, from an edit until the screen shows it, and prints JSON.

    [BLENDER=sid] python3 scripts/yardstick/viewport.py SCENE.blend... [--engines NAME...] [--edits N] [--lamps]

`lamp_s` is for a change of every sun's power, or with no sun of one lamp's; `lamp_move_s` turns or moves those.
Each is a median, and its first edit comes once the picture has settled. `main_thread_ms` is the add-on's CPU time
on Blender's main thread from an edit until its picture, and `longest_hold_ms` its longest single call after the start.
`redraws` counts those of the viewport for each edit, and `redraw_s` is what one takes Blender with no edit at all.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

SIZE_PX = 960, 540
_MARK = "RESULT "


def _timed(inner: Any, calls_ms: list[float], depth: list[None]) -> Any:
    def timed(*arguments: Any) -> Any:
        start_s = time.thread_time()
        depth.append(None)
        try:
            return inner(*arguments)
        finally:
            depth.pop()
            calls_ms.extend([1000 * (time.thread_time() - start_s)] * (not depth))

    return timed


def _race(path: str, engine: str, count: int, only_lamps: bool) -> Iterator[None]:
    bpy.ops.wm.open_mainfile(filepath=path, load_ui=False)
    yield from driving.turns()
    yield from driving.fill_window()
    scene, space, ours = bpy.context.scene, driving.area().spaces.active, engine == "footcandle"
    eevee = "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"
    # Fewer samples only shorten the waits between edits: the first picture is the same.
    scene.render.engine, scene.eevee.taa_samples, scene.footcandle.samples = "FOOTCANDLE" if ours else eevee, 1, 2
    space.region_3d.view_perspective, space.region_3d.view_camera_zoom = "CAMERA", 29
    calls_ms: list[float] = []
    depth: list[None] = []
    for owner, name in ((viewport.Viewport, "note"), (viewport.Viewport, "draw"), (session.Session, "step")):
        setattr(owner, name, _timed(getattr(owner, name), calls_ms, depth))
    redraws: list[None] = []
    bpy.types.SpaceView3D.draw_handler_add(redraws.append, (None,), "WINDOW", "POST_PIXEL")
    handlers = bpy.app.handlers.depsgraph_update_post
    handlers[:] = [_timed(handler, calls_ms, depth) for handler in handlers]
    space.shading.type = "RENDERED"

    def look() -> Any:
        return driving.screen()[::8, ::8].astype(int)

    def settle() -> Iterator[None]:
        yield from driving.settle() if ours else ()
        before, since_s = look(), time.monotonic()
        # EEVEE shows a stand-in while it compiles its shaders.
        while not ours and (time.monotonic() - since_s < 5 or bpy.app.is_job_running("SHADER_COMPILATION")):
            yield from driving.turns(20)
            if (before != (now := look())).any():
                before, since_s = now, time.monotonic()

    lamps = [obj for obj in scene.objects if obj.type == "LIGHT"]
    lamps = [obj for obj in lamps if obj.data.type == "SUN"] or lamps[len(lamps) // 2 :][:1]
    props = sorted((obj for obj in scene.objects if obj.type == "MESH"), key=lambda obj: obj.data.users)

    def power(sign: int) -> None:
        for obj in lamps:
            obj.data.energy *= 4**sign

    def move(sign: int) -> None:
        for obj in lamps:
            obj.rotation_euler.z += 0.3 * sign
            obj.location.x += sign

    def move_object(sign: int) -> None:
        props[-1].location.z += 0.5 * sign

    def reshape(sign: int, prop: Any = props[0]) -> None:
        prop.data.vertices[0].co.z += 0.1 * sign

    def mute(sign: int) -> None:
        lamps[0].hide_render = lamps[0].hide_viewport = sign > 0

    edits: dict[str, Callable[[int], None]] = {"lamp": power, "lamp_move": move}
    if ours and not only_lamps:
        edits |= {"object_move": move_object, "mesh": reshape, "mute": mute}
        edits["most_shared_mesh"] = lambda sign: reshape(sign, props[-1])
    result: dict[str, Any] = {"size_px": (driving.region().width, driving.region().height)}
    held_ms: dict[str, float] = {}
    yield from settle()
    first_call = len(calls_ms)
    start_s = time.perf_counter()
    for _ in range(count):
        redraws.clear()
        driving.region().tag_redraw()
        yield from driving.until(lambda: redraws)
    result |= {"redraw_s": round((time.perf_counter() - start_s) / count, 4), "redraws": {}}
    for name, edit in edits.items():
        times_s, sums_ms = [], []
        for number in range(count):
            before, calls, start_s = look(), len(calls_ms), time.perf_counter()
            redraws.clear()
            edit((-1) ** number)
            if ours:
                live = driving.sessions()[0]
                revision, pictures = live.revision, live.viewers[0]
                while pictures.last.revision <= revision or pictures.pixels is not None:
                    yield
            while not ours and (look() == before).all():
                yield
            times_s.append(time.perf_counter() - start_s)
            sums_ms.append(sum(calls_ms[calls:]))
            result["redraws"].setdefault(name, []).append(len(redraws))
            yield from driving.turns()
        result[f"{name}_s"], result[f"{name}_first_s"] = round(statistics.median(times_s), 4), round(times_s[0], 4)
        held_ms[name] = round(statistics.median(sums_ms), 2)
        yield from settle() if name == "lamp" else ()
    if ours:
        result |= {"main_thread_ms": held_ms, "longest_hold_ms": round(max(calls_ms[first_call:]), 2)}
    print(_MARK + json.dumps(result))


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from devtools.blenders import default_blender
    from devtools.window import run_in_window

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", type=Path, nargs="+")
    parser.add_argument("--engines", nargs="+", choices=["footcandle", "eevee"], default=["footcandle", "eevee"])
    parser.add_argument("--edits", type=int, default=7)
    parser.add_argument("--lamps", action="store_true", help="edit only lamps")
    options, results = parser.parse_args(), {}
    for scene in options.scenes:
        for engine in options.engines:
            arguments = scene.absolute(), engine, options.edits, int(options.lamps)
            said = run_in_window(default_blender(), Path(__file__), arguments, SIZE_PX, 1800).stdout
            if _MARK not in said:
                sys.exit(said)
            results.setdefault(scene.stem, {})[engine] = json.loads(said.partition(_MARK)[2].splitlines()[0])
    print(json.dumps(results, indent=2))


if "bpy" in sys.modules:
    import bpy

    from bl_ext.user_default.footcandle.addon.engine.viewport import session, viewport
    from yardstick import driving

    path, engine, count, only_lamps = driving.arguments()
    driving.drive(_race(path, engine, int(count), only_lamps == "1"))
else:
    main()
