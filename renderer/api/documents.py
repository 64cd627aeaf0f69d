"""A glTF as pygltflib's objects with its sidecar beside it, for pipelines that edit exports."""

import dataclasses
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ..core.diagnostics import Diagnostic
from ..core.errors import FootcandleError
from ..formats.display import display_entry
from ..formats.export_files import staged_export
from ..formats.folder import FolderFiles, read_named_files
from ..formats.gltf.builder import Builder, json_id
from ..formats.gltf.container import glb_pieces, naming_the_file
from ..formats.gltf.editor import Editor
from ..formats.gltf.embedding import editing
from ..formats.gltf.hierarchy import Hierarchy
from ..formats.gltf.pairing import write_pair
from ..formats.gltf.reader import read_gltf
from ..formats.gltf.writer import new_gltf, write_scene
from ..formats.links import read_whole
from ..formats.rayrai import is_z_up, rayrai_files
from ..formats.sidecar import VERSION, Sidecar, read_sidecar
from ..formats.targets import unpreviewed
from ..scene.pruning import pruned
from . import stage as stages
from .pygltflib_objects import from_json, to_json
from .stage import Stage
from .tables import check_references

if TYPE_CHECKING:
    from pygltflib import GLTF2, Node  # type: ignore[import-untyped]


@dataclasses.dataclass
class Document:
    """Edit all three in place."""

    gltf: "GLTF2"
    sidecar: Sidecar = dataclasses.field(default_factory=lambda: Sidecar(version=VERSION))
    # The files that the sidecar names, by name.
    files: dict[str, bytes] = dataclasses.field(default_factory=dict)

    @classmethod
    def open(cls, source: "str | Path | GLTF2") -> "Document":
        """With the sidecar that lies beside the file, or beside the one that pygltflib loaded the object from."""
        if isinstance(source, str | Path):
            with naming_the_file(path := Path(source)):
                content = read_whole(path)
            with editing(path):
                gltf = _as_objects(Editor(content, path.parent))
        elif hasattr(source, "_name"):
            gltf, path = source, _folder_of(source) / source._name
        else:
            return cls(source)
        if (sidecar := read_sidecar(path)) is None:
            if is_z_up(path, None):
                raise FootcandleError(f"{path}: has rayrai's sidecars, and not ours. Give it one with footcandle bake.")
            return cls(gltf)
        return cls(gltf, sidecar, read_named_files(path, sidecar))

    @classmethod
    def of(cls, stage: Stage, compressed: bool = False) -> "Document":
        """The stage as it stands, with its edits and bakes. It has no tree of nodes, and no animation."""
        scene, settings = unpreviewed(stage.scene, stage.settings)
        check_references(scene)
        sidecar = Sidecar(version=VERSION, settings=settings, compressed=compressed, baked_on_request=True)
        sidecar.active_camera = stage.active_camera if stage.active_camera in scene.cameras else None
        files = write_scene(gltf := new_gltf(compressed), pruned(scene, settings), sidecar, Hierarchy(), {})
        sidecar.display = display_entry(settings, stage.view_table, folder := FolderFiles(sidecar))
        files |= folder.contents
        return cls(_as_objects(gltf), sidecar, files)

    def node(self, key: str) -> "Node":
        """The first that has this id, by which the sidecar knows it."""
        for node in self.gltf.nodes:
            if json_id({"extras": node.extras}) == key:
                return node
        raise FootcandleError(f"No node has the id '{key}'. The keys of the sidecar's tables are ids.")

    def save(self, path: str | Path) -> list[str]:
        """As a .glb or a .gltf with its sidecar, whole or not at all. Returns messages, such as of a backup."""
        if (path := Path(path)).suffix.lower() not in (".glb", ".gltf"):
            raise FootcandleError(f"{path}: is not the name of a glTF file. End it in .glb or .gltf.")
        notes = list[Diagnostic]()
        with staged_export(path, notes.append) as stand_in:
            write_pair(stand_in, self._editor(path), self.sidecar, self.files)
            try:
                loaded = read_gltf(stand_in)
            except FootcandleError as error:
                raise FootcandleError(str(error).replace(str(stand_in.parent), str(path.parent))) from error
            if self.sidecar.settings.target == "rayrai" and self.sidecar.up_axis == "z":
                write_pair(stand_in, self._editor(path), self.sidecar, self.files, rayrai_files(stand_in, loaded.scene))
        return [note.text.replace(str(stand_in.parent), str(path.parent)) for note in (*loaded.messages, *notes)]

    def _editor(self, path: Path) -> Editor:
        with editing(path):
            pieces = glb_pieces(msgspec.json.encode(to_json(self.gltf)), [bytes(self.gltf.binary_blob() or b"")])
            return Editor(b"".join(pieces), _folder_of(self.gltf))


def _as_objects(gltf: Builder) -> "GLTF2":
    return from_json(gltf.finished(), gltf.binary())


def _folder_of(gltf: Any) -> Path:
    """Where pygltflib looks for the files that it names."""
    return Path(getattr(gltf, "_path", ""))


def load(
    source: "str | Path | Document | GLTF2",
    *assignments: str,
    camera: str | None = None,
    environment: str | Path | None = None,
    variant: str | None = None,
) -> Stage:
    """A glTF with its sidecar. `assignments` are as `--set` takes them, and `environment` replaces the world."""
    if not hasattr(source, "gltf") and not hasattr(source, "binary_blob"):
        return stages.load(source, *assignments, camera=camera, environment=environment, variant=variant)
    document = source if isinstance(source, Document) else Document.open(source)
    # The stage reads its animation from there later, so the copy lasts as long as the stage does.
    path = Path(tempfile.mkdtemp(prefix="footcandle-"), "document.glb")
    try:
        if document.sidecar == Sidecar(version=VERSION):
            document._editor(path).write(path)
        else:
            write_pair(path, document._editor(path), document.sidecar, document.files)
        stage = stages.load(path, *assignments, camera=camera, environment=environment, variant=variant)
    except BaseException:
        shutil.rmtree(path.parent, ignore_errors=True)
        raise
    weakref.finalize(stage, shutil.rmtree, path.parent, ignore_errors=True)
    return stage
