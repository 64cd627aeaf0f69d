import numpy as np
import pytest

from footcandle.renderer.figures.false_color import false_color, legend_ticks
from footcandle.renderer.scene.settings import Settings


def test_a_fixed_minimum_holds_above_all_that_the_picture_has():
    def shown(**ends):
        return false_color(np.full((90, 160), 500.0), Settings(view="illuminance", **ends))

    assert np.array_equal(shown(legend_least=1000), shown(legend_least=1000, legend_most=10000))


@pytest.mark.parametrize(
    ("ends", "ticks"),
    [
        ((10, 1000), [10, 20, 50, 100, 200, 500, 1000]),
        ((300, 450), [300, 400, 450]),
        ((1, 1e4), [1, 10, 100, 1000, 1e4]),
    ],
)
def test_legend_labels_its_ends_and_round_numbers_that_fit(ends, ticks):
    assert legend_ticks(*np.log10(ends), least_gap=0.1) == pytest.approx(ticks)
