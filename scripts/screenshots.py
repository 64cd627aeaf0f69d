"""Takes the manual's screenshots, in a real Blender window, and writes them to docs/images.

    [BLENDER=sid] python3 scripts/screenshots.py [OFFICE.blend] [viewport] [panels] [tutorial] [export]

Only `viewport` needs the office, which scripts/yardstick/scenes.py builds.
"""

import os
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

IMAGES = Path(__file__).absolute().parents[1] / "docs" / "images"
SCREENS_PX = {"viewport": (1200, 760), "panels": (900, 1300), "tutorial": (1200, 700), "export": (1200, 900)}
# The Properties editor of Blender's default layout, on a screen 1920 pixels wide.
EDITOR_PX = 340
# For each picture, its columns: a tab, the active object, and our panels. "NAME*" takes its subpanels too.
PAGES = {
    "render": [("RENDER", "Cube", "render"), ("RENDER", "Cube", "film light_paths")],
    "lamp": [("DATA", "Light", "light"), ("DATA", "Sun", "light cookie light_influence")],
    "luminaire": [("DATA", "Downlight", "light luminaire")],
    "measuring": [("RENDER", "Cube", "exposure meters"), ("DATA", "Work Plane", "meter")],
    "shadows": [
        ("RENDER", "Cube", "budget*"),
        ("DATA", "Sun", "lamp_shadow*"),
        ("OBJECT", "Cube", "object_shadows"),
    ],
    "world": [("WORLD", "Cube", "world"), ("WORLD", "Cube", "sky")],
    "baking": [("RENDER", "Cube", "indirect"), ("DATA", "Volume", "probe")],
    "lightmaps": [("RENDER", "Cube", "indirect*"), ("OBJECT", "Cube", "object_bake")],
    "probes": [("DATA", name, "probe") for name in ("Sphere", "Plane")],
}
# The tab and the panel that each of the tutorial's pictures shows beside the viewport.
TUTORIAL_PANELS = {
    "tutorial-lamp.jpg": ("DATA", "light luminaire"),
    "tutorial-meter.jpg": ("DATA", "meter"),
    "tutorial-daylight.jpg": ("WORLD", "sky"),
    "tutorial-baked.jpg": ("RENDER", "indirect"),
    "tutorial-export.jpg": ("RENDER", "target"),
}


def _save(name: str, *columns: Any) -> None:
    height = max(len(column) for column in columns)
    padded = [np.pad(column, ((0, height - len(column)), (0, 0), (0, 0)), "edge") for column in columns]
    picture = Image.fromarray(np.hstack(padded))
    if name.endswith(".jpg"):
        picture.save(IMAGES / name, quality=82)
    else:
        picture.quantize(128, Image.Quantize.FASTOCTREE).save(IMAGES / name, optimize=True)


def _trimmed(pixels: Any) -> Any:
    """Without the empty space under the last panel."""
    inner = pixels[:-12, 12:-24]
    return pixels[: np.flatnonzero((inner != inner[-1]).any(axis=(1, 2)))[-1] + 8]


def _show_only(space: str, names: str) -> None:
    """Of the editor's panels, all open. Blender remembers a closed panel by its id."""
    for panel in _panels:
        if panel.bl_space_type == space and panel.is_registered:
            bpy.utils.unregister_class(panel)
    shown = [getattr(panel, "bl_idname", panel.__name__) for panel in _panels]
    wanted = {f"FOOTCANDLE_PT_{name}" for name in names.split()}
    for name, panel in zip(shown, _panels, strict=True):
        if wanted & {name, f"{name}*", f"{getattr(panel, 'bl_parent_id', '')}*"}:
            panel.bl_options = set()
            bpy.utils.register_class(panel)


def _descendants(kind: type) -> Iterator[Any]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _open_sidebar() -> Iterator[None]:
    area().spaces.active.show_region_ui = True
    yield from turns()
    region("UI").active_panel_category = "Footcandle"
    region("UI").tag_redraw()
    yield from turns()


def _viewport(path: str) -> Iterator[None]:
    bpy.ops.wm.open_mainfile(filepath=path, load_ui=False)
    yield from turns()
    with inside():
        bpy.ops.screen.screen_full_area()
    yield from turns()
    scene, space = bpy.context.scene, area().spaces.active
    scene.footcandle.quality, scene.render.engine = "balanced", "FOOTCANDLE"
    for obj in scene.objects:
        obj.select_set(obj.type == "LIGHT" and obj.data.type == "AREA")
        if obj.select_get():
            obj.data.footcandle.kelvin, obj.data.footcandle.unit = 5000, "LUMENS"
    with inside():
        bpy.ops.footcandle.light_group(action="ADD", group="Ceiling")
        bpy.ops.object.select_all(action="DESELECT")
        bpy.ops.footcandle.select_lamps(lamp="Area.001")
    space.region_3d.view_perspective, space.region_3d.view_camera_zoom = "CAMERA", 36
    space.overlay.show_floor = space.overlay.show_axis_x = space.overlay.show_axis_y = False
    yield from _open_sidebar()
    space.shading.type = "RENDERED"
    yield from settle()
    _save("viewport.jpg", screen(area()))


def _furnish() -> None:
    scene = bpy.context.scene
    scene.render.engine, scene.render.resolution_percentage = "FOOTCANDLE", 10
    scene.footcandle.quality = scene.footcandle.bake_quality = "fast"
    bpy.ops.mesh.primitive_plane_add(size=8, location=(0, 0, -1))
    bpy.context.object.name = "Floor"
    for kind, size in (("VOLUME", 2.5), ("SPHERE", 1), ("PLANE", 1)):
        bpy.ops.object.lightprobe_add(type=kind, location=(0, 0, 1.5))
        bpy.context.object.name, bpy.context.object.scale = kind.title(), (size,) * 3
    bpy.data.objects["Volume"].data.use_data_display, bpy.data.objects["Volume"].data.data_display_size = True, 0.2
    bpy.data.objects["Sphere"].data.footcandle.resolution_px = 32
    bpy.ops.object.light_add(type="SUN")
    bpy.ops.object.light_add(type="POINT", location=(-3, 0, 2))
    bpy.context.object.name = bpy.context.object.data.name = "Downlight"
    (path := Path(os.environ["TMPDIR"], "downlight.ies")).write_text(ies_text(), "utf-8")
    bpy.ops.footcandle.load_luminaire(filepath=str(path))
    bpy.ops.footcandle.add_meter(shape="plane")
    bpy.context.object.location, bpy.context.object.footcandle.target_lux = (-3, 0, 0), 500
    bpy.ops.footcandle.measure()
    lamp = bpy.data.lights["Light"]
    lamp.type, lamp.footcandle.kelvin, lamp.footcandle.unit = "SPOT", 3000, "LUMENS"
    lamp.footcandle.intensity, scene.footcandle.shadow_budget = 8000, "web"


def _fault() -> None:
    scene = bpy.context.scene
    bpy.data.objects.remove(bpy.data.objects["Sphere"])
    bpy.data.objects["Cube"].location.x += 1
    scene.footcandle.max_shadowed_lights, scene.view_settings.exposure = 2, 5


def _split_off_editor() -> Generator[None, None, Any]:
    """A Properties editor as tall as the viewport."""
    with inside():
        bpy.ops.screen.area_split(direction="VERTICAL", factor=EDITOR_PX / area().width)
    yield from turns()
    editor = min((each for each in window().screen.areas if each.type == "VIEW_3D"), key=lambda each: each.width)
    editor.type = "PROPERTIES"
    return editor


def _show_tab(editor: Any, tab: str, panels: str) -> Iterator[None]:
    _show_only("PROPERTIES", panels)
    yield from turns()
    editor.spaces.active.context = tab
    yield from turns()


def _tutorial() -> Iterator[None]:
    # The page exports by a relative path.
    os.chdir(os.environ["TMPDIR"])
    editor, names = (yield from _split_off_editor()), {}
    space = area().spaces.active
    space.region_3d.view_perspective, space.region_3d.view_camera_zoom = "CAMERA", 40
    space.overlay.show_floor = space.overlay.show_axis_x = space.overlay.show_axis_y = False
    space.show_region_toolbar = space.show_region_header = space.show_gizmo = space.overlay.show_text = False
    for code, picture in tutorial_steps():
        with inside():
            exec(code, names)
        if picture:
            if space.shading.type != "RENDERED":
                with inside():
                    bpy.ops.footcandle.preview()
            yield from _show_tab(editor, *TUTORIAL_PANELS[picture])
            window().cursor_warp(0, 0)
            yield from settle()
            _save(picture, screen(area()), screen(editor))


def _export_target(editor: Any) -> Iterator[None]:
    group = bpy.context.scene.footcandle
    target, group.target, group.bake_quality = group.target, "threejs", "fast"
    with inside():
        bpy.ops.mesh.primitive_monkey_add(location=(0, 0, 2))
        bpy.ops.footcandle.check_export()
    yield from _show_tab(editor, "RENDER", "target")
    _save("export-target.png", _trimmed(screen(region(owner=editor))))
    group.target = target


def _export_sections() -> Iterator[None]:
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    scene, layer = bpy.context.scene, bpy.context.view_layer
    scene.footcandle.with_gltf_export, scene.footcandle.target = True, "godot"
    layer.active_layer_collection = layer.layer_collection.children[0]
    editor = yield from _split_off_editor()
    yield from _export_target(editor)
    with inside(editor):
        bpy.ops.collection.exporter_add(name="IO_FH_gltf2")
    _show_only("PROPERTIES", "")
    bpy.utils.register_class(next(panel for panel in _panels if panel.__name__ == "COLLECTION_PT_exporters"))
    yield from turns()
    editor.spaces.active.context = "COLLECTION"
    yield from turns()
    collection = _trimmed(screen(region(owner=editor)))
    with inside():
        bpy.ops.export_scene.gltf("INVOKE_DEFAULT")
    yield from turns(20)
    _save("export-sections.png", _trimmed(screen(region("TOOL_PROPS", area("FILE_BROWSER")))), collection)


def _panel_pages() -> Iterator[None]:
    _show_only("PROPERTIES", "")
    with inside():
        _furnish()
    editor = yield from _split_off_editor()
    with inside():
        bpy.ops.footcandle.bake("INVOKE_DEFAULT")
    yield from until(lambda: bpy.context.scene.footcandle.bakes)
    yield from turns()
    view = screen(region())
    _save("probe-spheres.jpg", view[len(view) // 2 - 260 : len(view) // 2 + 160])
    for page, columns in PAGES.items():
        pictures = []
        for tab, name, panels in columns:
            bpy.context.view_layer.objects.active = bpy.data.objects[name]
            yield from _show_tab(editor, tab, panels)
            pictures.append(_trimmed(screen(region(owner=editor))))
        _save(f"panels-{page}.png", *pictures)
    with inside():
        _fault()
        bpy.ops.footcandle.check()
        bpy.ops.object.select_by_type(type="LIGHT")
        bpy.ops.footcandle.light_group(action="ADD", group="Key")
        for state in ("Day", "Night"):
            bpy.ops.footcandle.lighting_state(action="ADD", state=state)
    # A plain backdrop shows where the sidebar ends.
    area().spaces.active.region_3d.view_location.z = 1e4
    yield from clear_view()
    yield from _open_sidebar()
    pictures = []
    for panels in ("mixer*", "preview check"):
        _show_only("VIEW_3D", panels)
        yield from turns()
        pictures.append(screen(region("UI"))[:640])
    _save("panels-sidebar.png", *pictures)
    yield from _preferences()


def _preferences() -> Iterator[None]:
    with inside():
        bpy.ops.screen.screen_full_area()
    yield from turns()
    area().type = "PREFERENCES"
    bpy.context.preferences.active_section, bpy.context.window_manager.addon_search = "ADDONS", "Footcandle"
    bpy.ops.preferences.addon_expand(module=PACKAGE)
    yield from until(known_gpus)
    yield from turns(10)
    _save("preferences.png", _trimmed(screen(region(owner=area("PREFERENCES"))))[-215:])


def main() -> None:
    from devtools.blenders import default_blender
    from devtools.window import run_in_window

    office = [Path(word).absolute() for word in sys.argv[1:] if word.endswith(".blend")]
    parts = [word for word in sys.argv[1:] if not word.endswith(".blend")] or list(SCREENS_PX)
    if set(parts) - set(SCREENS_PX) or ("viewport" in parts and not office):
        sys.exit(__doc__)
    for part in parts:
        result = run_in_window(default_blender(), Path(__file__), [part, *office], SCREENS_PX[part])
        if result.returncode or "Traceback" in result.stdout:
            sys.exit(result.stdout)


if "bpy" in sys.modules:
    sys.path.append(str(IMAGES.parents[1] / "tests"))
    import bpy
    import numpy as np
    from PIL import Image

    from bl_ext.user_default.footcandle.addon.ui.preferences import known_gpus
    from devtools.manual import tutorial_steps
    from support.luminaires import ies_text
    from yardstick.driving import (
        PACKAGE,
        area,
        arguments,
        clear_view,
        drive,
        inside,
        region,
        screen,
        settle,
        turns,
        until,
        window,
    )

    # Parents come before their subpanels.
    _panels = sorted(
        (
            panel
            for panel in dict.fromkeys(_descendants(bpy.types.Panel))
            if panel.is_registered
            and (
                panel.__name__.startswith("FOOTCANDLE")
                or (panel.bl_space_type, panel.bl_region_type) == ("PROPERTIES", "WINDOW")
            )
        ),
        key=lambda panel: hasattr(panel, "bl_parent_id"),
    )
    _parts = {"panels": _panel_pages, "tutorial": _tutorial, "export": _export_sections}
    drive(_viewport(arguments()[1]) if arguments()[0] == "viewport" else _parts[arguments()[0]]())
else:
    main()
