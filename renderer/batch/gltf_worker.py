"""The process that renders a batch's glTF files, through the Python API. Its argument is the shared folder."""

import collections
import contextlib
import gc
import sys
from collections.abc import Iterator
from pathlib import Path

import PIL.Image

from ..api.stage import Stage, load
from ..formats.gltf.animation import Animation
from ..formats.gltf.container import naming_the_file, read_document, uri_path
from ..formats.gltf.reader import read_gltf
from ..formats.links import LinkError, beside, real_path
from ..formats.rayrai import rayrai_paths
from ..formats.sidecar import folder_file, sidecar_folder, sidecar_path
from ..scene.cameras import Camera
from ..scene.lights import Light
from ..scene.passes import pass_path
from ..scene.settings import picture_aspect
from ..scene.staging import studio_lights
from ..scene.turntable import all_round_camera, turned
from .jobs import Facts, Job, Reply, Source
from .previews import make_preview
from .workers import serve


def _links(path: Path) -> Iterator[Path]:
    """Only those that may be read: a report holds a digest of each."""
    with naming_the_file(path):
        document = read_document(path)[0]
    uris = [buffer.uri for buffer in document.buffers]
    uris += [resource.uri for resource in (*document.images, *document.extensions.profiles.lights)]
    for uri in uris:
        with contextlib.suppress(LinkError):
            if uri and not uri.startswith("data:"):
                yield uri_path(uri, path.parent)
    for file in (sidecar_path(path), *rayrai_paths(path)):
        with contextlib.suppress(LinkError):
            yield beside(file)
    for file in sorted(sidecar_folder(path).glob("*")):
        with contextlib.suppress(LinkError):
            yield folder_file(path, file.name)


def inspect(source: Source) -> Facts:
    path = Path(source.file)
    scene, sidecar, *_ = read_gltf(path, geometry=False)
    cameras = scene.cameras
    names = {key: camera.names[0] if camera.names else key for key, camera in cameras.items()}
    uses = collections.Counter(names.values())
    frames = Animation(path, source.animation, source.fps).frames
    return Facts(
        [name if uses[name] == 1 else key for key, name in names.items()],
        (frames[0], frames[-1], 1),
        [str(real_path(link.parent) / link.name) for link in _links(path)],
        list(sidecar.states) if sidecar else [],
    )


class _Open:
    """The file that was loaded last."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.stage: Stage = load(
            source.file, *source.assignments, environment=source.environment, variant=source.variant
        )
        self._animated = False
        self._studio_camera: str | None = None
        self._ev100s: dict[str | None, float | None] = {}

    def render(self, job: Job, folder: Path) -> Reply:
        stage = self.stage
        if job.frame is not None and not self._animated:
            stage.animate(self.source.animation, self.source.fps)
            self._animated = True
        stage.frame = None
        self._aim_studio_lights(job.camera)
        ev100 = self._sequence_ev100(job.camera) if job.in_sequence else None
        stage.frame = job.frame
        camera = self._camera(job)
        pixels, path = stage.render(camera, exact=True), folder / f"picture{job.suffix}"
        ev100 = stage.exposure(pixels) if ev100 is None else ev100
        stage.save(path, pixels, ev100)
        stage.save_passes(path, stage.passes(*job.passes, camera=camera) if job.passes else {})
        metered = ev100 is not None and stage.settings.ev100 is None
        preview_ev100 = job.preview_ev100 if metered and job.preview_ev100 is not None else ev100
        return Reply(
            picture=path.read_bytes(),
            passes={name: pass_path(path, name).read_bytes() for name in job.passes},
            preview=make_preview(PIL.Image.fromarray(stage.display(pixels, preview_ev100))),
            ev100=ev100,
            metered=metered,
            preview_ev100=preview_ev100,
            paths=[message.subject for message in stage.diagnostics],
            messages=stage.messages,
            missing=[message.text for message in stage.diagnostics if message.code == "unreadable_file"],
        )

    def _aim_studio_lights(self, camera: str | None) -> None:
        """As if the file had been loaded for this camera."""
        if camera != self._studio_camera:
            for key, light in studio_lights(self.stage.camera(camera)).items():
                if key in self.stage.scene.lights:
                    self.stage.change(Light, key, pose=light.pose)
            self._studio_camera = camera

    def _sequence_ev100(self, camera: str | None) -> float | None:
        if self.stage.settings.ev100 is None and camera not in self._ev100s:
            self._ev100s[camera] = self.stage.exposure(self.stage.render(camera))
        return self._ev100s.get(camera)

    def _camera(self, job: Job) -> Camera:
        scene, camera = self.stage.scene, self.stage.camera(job.camera)
        if job.turn_deg is None:
            return camera
        camera = camera if scene.cameras else all_round_camera(scene, picture_aspect(self.stage.settings))
        return turned(camera, scene.bounds()[0], job.turn_deg)


def work(folder: Path) -> None:
    held: list[_Open] = []

    def render(job: Job) -> Reply:
        if not held or held[0].source != job.source:
            # The last file's textures leave the GPU before the next one's arrive.
            held.clear()
            gc.collect()
            held.append(_Open(job.source))
        return held[0].render(job, folder)

    serve(folder, inspect, render)


if __name__ == "__main__":
    work(Path(sys.argv[1]))
