"""Preview Target of an export, which an engine's picture of it is held against."""

import functools

import footcandle as fc
from footcandle.renderer.photometry.units import exposure_scale
from yardstick.measure import error_percent

WIDTH, HEIGHT = 96, 64


@functools.cache
def target_preview(target, path, *settings):
    """The stage, and its scene-linear pixels."""
    own = f"target={target}", "preview_target=true", "indirect=baked", "quality=balanced", f"size_px={WIDTH},{HEIGHT}"
    stage = fc.load(path, *own, *settings)
    return stage, stage.render()


def preview_error(target, picture, path, *settings):
    """In percent, of an exposed picture."""
    stage, pixels = target_preview(target, path, *settings)
    return error_percent(picture, pixels * exposure_scale(stage.settings.ev100), columns=24)
