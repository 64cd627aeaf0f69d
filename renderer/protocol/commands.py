"""What Blender may ask of the renderer."""

import numpy as np
from msgspec import Struct

from ..scene.bake_orders import BakeOrder
from ..scene.budget import Scores
from ..scene.cameras import Camera
from ..scene.passes import PassName
from ..scene.scene import Scene
from ..scene.settings import Region
from ..scene.states import Lighting


class _Command(Struct, tag=True, eq=False):
    pass


class Render(_Command):
    """The reply has `pixels`, `stats` and `passes`."""

    camera: Camera
    # The part of the picture that is wanted, or all of it.
    region_px: Region | None = None
    # How the lights rank under a budget, if not by this frame alone.
    scores: Scores | None = None
    passes: tuple[PassName, ...] = ()
    # Blender will expose the picture and show it, so numbers are turned into colours.
    for_display: bool = False
    # A viewport's first picture after an edit, which may have hard shadows.
    draft: bool = False
    # It is a viewport's first picture after a change. Its passes are not timed, and it may share earlier planning.
    follows: bool = False
    # The pixels stay in the memory that the two processes share, and last only until the next request.
    shared: bool = False


class Bake(_Command):
    """The reply has `bakes`."""

    order: BakeOrder


class BakeLightings(_Command):
    """Bakes the scene's geometry under each. The reply has `bakes_by_lighting`."""

    order: BakeOrder
    lightings: list[Lighting]


class CompleteBakes(_Command):
    """The reply's `bakes` are the scene's own, with those that a picture would bake for itself."""


class SuggestProbes(_Command):
    """The reply's `bakes` have a probe for each room, with nothing baked."""


class ReadMeters(_Command):
    """The reply has `readings`."""


class SurveyLightings(_Command):
    """The reply's `survey` has what a lighting report needs. `eyes` are the poses that glare is rated from."""

    lightings: list[Lighting]
    eyes: dict[str, np.ndarray]


class FitWorkPlane(_Command):
    """The reply's `meter` lies on the floor or desk that those instances make."""

    instances: list[str]
    # Of several rooms, it is in the one at this point.
    near: np.ndarray | None = None


class Lower(_Command):
    """The reply's `lowered` leaves this scene with no graphs, and its `messages` say what that loses.

    Materials that have no graph need not be in it.
    """

    scene: Scene
    # Only the messages are wanted.
    measure_only: bool = False


class Examine(_Command):
    """The reply has `examination`. The scene is ignored, and no GPU needs to work."""


class ListGpus(_Command):
    """The reply has `gpus`. The scene is ignored, and no GPU needs to work."""


Command = (
    Render
    | Bake
    | BakeLightings
    | CompleteBakes
    | SuggestProbes
    | ReadMeters
    | SurveyLightings
    | FitWorkPlane
    | Lower
    | ListGpus
    | Examine
)
