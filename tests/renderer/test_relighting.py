"""While a lamp's power or colour is dragged, a viewport's drafts are scaled rather than drawn."""

import pytest
from msgspec.structs import replace

from footcandle.renderer.scene.lights import Point, Spot, Sun
from footcandle.renderer.scene.materials import Material
from footcandle.renderer.scene.scene import Changes, Scene
from footcandle.renderer.scene.settings import Settings
from support.scenes import CUBE, QUAD, add, camera, floor, lamp, placed, session_for

VIEW = camera((0, 3, 6))
SETTINGS = Settings(
    quality="fast", size_px=(64, 48), indirect="baked", world_color=(0.1, 0.2, 0.3), fog_density_per_m=0.05
)


def drafting(scene):
    session = session_for(scene)
    session.renderer.set_draft(True)
    return session


@pytest.fixture
def session():
    scene = add(floor(), "box", CUBE, (-1, 0.5, 0), 0.5, Material(emissive=(0.1, 0, 0), roughness=0.4))
    add(scene, "veil", QUAD, (1, 1, 1), material=Material(alpha=0.5, alpha_mode="BLEND"))
    scene.lights = {
        "sun": lamp(Sun(), (2, 5, 1), 500),
        "bulb": lamp(Point(0.05), (0, 2, 2), 2000, color=(1.0, 0.5, 0.0)),
        "spot": lamp(Spot(), (-2, 3, 0), 4000),
    }
    return drafting(scene)


def edited(session, *, view=VIEW, settings=SETTINGS, **fields_by_lamp):
    """Checks the draft against one that a new renderer draws, and says whether anything was drawn for it."""
    lights = {key: replace(session.scene.lights[key], **fields) for key, fields in fields_by_lamp.items()}
    session.update(Changes(Scene(lights=lights)))
    stats = session.renderer.device.start_stats(timed=False)
    picture = session.picture(view, settings, follows=True)
    session.renderer.device.start_stats(timed=False)
    drawn = drafting(session.scene).renderer.render(view, settings)
    assert picture == pytest.approx(drawn, rel=0.01, abs=2e-3)
    return stats.draw_calls > 0


def test_only_the_first_two_steps_of_a_drag_are_drawn(session):
    steps = [{"intensity": 3000}, {"intensity": 5000}, {"intensity": 0}, {"intensity": 900, "color": (0.2, 1.0, 0.0)}]
    assert [edited(session, bulb=step) for step in steps] == [True, True, False, False]
    together = [edited(session, sun={"intensity": 100 * k}, spot={"intensity": 700 * k}) for k in (1, 2, 3)]
    assert together == [True, True, False]


def test_bloom_spreads_from_the_scaled_light(session):
    for intensity in (3000, 9000, 40000):
        edited(session, bulb={"intensity": intensity}, settings=replace(SETTINGS, bloom=0.3))


@pytest.mark.parametrize(
    "edit",
    [
        {"bulb": {"pose": lamp(Point(), (1, 2, 2)).pose}},
        {"bulb": {"color": (1.0, 0.5, 0.5)}},
        {"bulb": {"intensity": 1e6}},
        {"bulb": {"intensity": 100}, "spot": {"intensity": 9000}},
        {"view": camera((1, 3, 6))},
        {"settings": replace(SETTINGS, fog_density_per_m=0.2)},
        {},
    ],
    ids=["moved", "a colour that it lacked", "far brighter", "another lamp", "the view", "a setting", "an object"],
)
def test_any_other_edit_is_drawn(session, edit):
    for intensity in (3000, 5000):
        edited(session, bulb={"intensity": intensity})
    if not edit:
        box = replace(session.scene.instances["box"], matrices=placed((0, 0.5, 1), 0.5))
        session.update(Changes(Scene(instances={"box": box})))
    assert edited(session, **edit)
