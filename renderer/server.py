"""The renderer as Blender's subprocess. `protocol.channel` describes how the two talk.

Standard input is the doorbell, standard output is the shared file, and standard error is a log.
"""

import faulthandler
import functools
import os
import queue
import signal
import sys
import threading
import time

import numpy as np
from msgspec.structs import replace

from .core.crashes import current_internal_error
from .core.errors import NO_MEMORY, CancelledError, FootcandleError
from .core.progress import Progress
from .core.software import drawn_by
from .figures.false_color import before_exposure
from .formats.encoding import encode
from .gpu.contexts import list_gpus
from .gpu.readback import read_now
from .protocol.channel import LIFELINE_VARIABLE, Channel
from .protocol.commands import (
    Bake,
    BakeLightings,
    CompleteBakes,
    Examine,
    FitWorkPlane,
    ListGpus,
    Lower,
    ReadMeters,
    Render,
    SuggestProbes,
    SurveyLightings,
)
from .protocol.messages import Reply, Request, decode_request
from .scene.settings import Settings
from .session.lowered_view import LoweredView
from .session.render_passes import render_passes
from .session.session import Session

_NO_ROOM = "The result cannot be sent back ({}). Free some temporary space."


def _take_doorbell() -> int:
    """On Windows a library that looks at standard input as it loads would wait for our read of it to end."""
    doorbell = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return doorbell


def _listen(doorbell: int, rings: queue.SimpleQueue) -> None:
    while os.read(doorbell, 1):
        rings.put(None)
    # The pipe closes when Blender ends, however it ends.
    os._exit(0)


def _end_with_blender() -> None:
    """A call that is stuck in a driver keeps `_listen` from running, but Linux itself can end us when a pipe closes."""
    if sys.platform == "linux" and (lifeline := os.environ.get(LIFELINE_VARIABLE)):
        import fcntl

        fcntl.fcntl(int(lifeline), fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(int(lifeline), fcntl.F_SETFL, os.O_ASYNC)


def _render(session: Session, command: Render, settings: Settings, progress: Progress) -> Reply:
    camera, region_px = command.camera, command.region_px
    stats = session.renderer.device.start_stats(timed=not command.follows)
    pixels = session.picture(camera, settings, region_px, progress, command.scores, command.follows)
    reply = Reply((before_exposure(pixels, settings) if command.for_display else pixels)[::-1], stats=stats)
    if command.passes:
        session.renderer.device.start_stats(timed=False)
        reply.passes = render_passes(session, command.passes, camera, settings, region_px, progress)
    return reply


def _answer(session: Session, view: LoweredView, request: Request, progress: Progress) -> Reply:
    command, settings = request.command, request.settings
    session.renderer.set_draft(isinstance(command, Render) and command.draft)
    match command:
        case Render():
            return _render(session, command, settings, progress)
        case Bake():
            return Reply(bakes=session.bake(command.order, settings, progress))
        case BakeLightings():
            return Reply(bakes_by_lighting=session.bake_lightings(command.order, command.lightings, progress))
        case CompleteBakes():
            return Reply(bakes=session.complete_bakes(settings, progress))
        case SuggestProbes():
            return Reply(bakes=session.suggest_probes(settings, progress))
        case ReadMeters():
            return Reply(readings=session.read_meters(settings, progress))
        case SurveyLightings():
            return Reply(survey=session.survey(command.lightings, command.eyes, progress))
        case FitWorkPlane():
            return Reply(meter=session.fit_work_plane(command.instances, command.near))
        case Lower(measure_only=True):
            return Reply(messages=view.lowering.losses(command.scene, settings, progress))
        case Lower():
            changes, messages = view.lowering.changes(command.scene, settings, progress)
            return Reply(lowered=changes, messages=messages)
    raise TypeError(f"A session does not answer {type(command).__name__}")


def _send(channel: Channel, reply: Reply) -> None:
    """An error is short, and fits where the request was."""
    try:
        channel.write(encode(replace(reply, pixels=None)), reply.pixels)
    except MemoryError:
        channel.write(encode(Reply(error=NO_MEMORY)))
    except OSError as error:
        channel.write(encode(Reply(error=_NO_ROOM.format(error.strerror))))


def _shared_picture(channel: Channel, shape: tuple[int, ...]) -> np.ndarray:
    try:
        return channel.shared_picture(shape)
    except OSError as error:
        raise FootcandleError(_NO_ROOM.format(error.strerror)) from error


def serve() -> None:
    channel = Channel(os.fdopen(os.dup(1), "r+b", buffering=0))
    os.dup2(2, 1)
    faulthandler.enable()
    # Ctrl-C in Blender's terminal reaches us too, and Blender cancels the frame itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    rings: queue.SimpleQueue = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(_take_doorbell(), rings), daemon=True).start()
    _end_with_blender()
    channel.status.pid = os.getpid()

    def progress(fraction: float) -> None:
        channel.status.progress = fraction
        if channel.status.cancel:
            raise CancelledError

    read_shared = functools.partial(read_now, memory=functools.partial(_shared_picture, channel))
    session: Session | None = None
    view: LoweredView | None = None
    while True:
        rings.get()
        start_s = time.perf_counter()
        try:
            request = channel.read(decode_request)
            if isinstance(request.command, ListGpus):
                reply = Reply(gpus=list_gpus())
            elif isinstance(request.command, Examine):
                from .session.doctor import examine

                reply = Reply(examination=examine(progress))
            else:
                session = session or Session()
                view = view or LoweredView(session.renderer.device, session.scene)
                said = session.messages
                session.update(view.changes(request.changes, request.settings, progress))
                shared = isinstance(request.command, Render) and request.command.shared
                session.renderer.next_picture_reader = read_shared if shared else None
                reply = _answer(session, view, request, progress)
                reply.messages += [message for message in session.messages if message not in said]
        except CancelledError:
            reply = Reply(cancelled=True)
        except FootcandleError as error:
            reply = Reply(error=str(error))
        except MemoryError:
            reply = Reply(error=NO_MEMORY)
        except Exception:
            reply = Reply(error=current_internal_error())
        reply.device = drawn_by.name
        if reply.stats:
            reply.stats.total_s = time.perf_counter() - start_s
        _send(channel, reply)
        channel.status.replies += 1
