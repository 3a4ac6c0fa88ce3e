"""`nvmetune` alone: the window, or with no display the same job in the terminal."""

import gc
import os
import time
from argparse import Namespace

from nvmetune.checklist import profiles
from nvmetune.cli.streams import tell
from nvmetune.host import Host
from nvmetune_core.errors import Failed, Refused

_SHORT_SECONDS, _SHORT_SIZE_BYTES = 1.5, 256 << 20


def open_wizard(_: Namespace, host: Host) -> int:
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        tell("There is no display, so the wizard runs here. It changes no setting.\n")
        return _terminal_tour(host)
    gc.disable()  # From here on the window collects, on its own thread.
    try:
        from nvmetune.gui.start import show_wizard
    except ImportError as error:
        raise Failed(
            f"The window cannot open: {error}. `make run` installs Qt's libraries. Every other "
            "command works without them; see `nvmetune --help`."
        ) from None
    return show_wizard(host)


def _terminal_tour(host: Host) -> int:
    from nvmetune.cli import measuring, views
    from nvmetune.measure import scratch
    from nvmetune.measure.planning import make_outline
    from nvmetune.measure.request import Request
    from nvmetune.measure.targets import suggest_folder

    machine = host.machine()
    views.say("1. Machine", "bold underline")
    views.show_machine(host.summary(machine))
    views.say("\n2. Checklist", "bold underline")
    views.show_findings(profiles.check(host, machine, profiles.DEFAULT_PROFILE, machine.drives))
    views.say("\n3. Measure", "bold underline")
    folders = (suggest_folder(machine, drive) for drive in (*machine.drives, None))
    if not (folder := next(filter(None, folders), None)):
        raise Refused(
            "No folder of yours is on a drive. Name one: `nvmetune run sweep --target DIR`."
        )
    size_bytes = min(_SHORT_SIZE_BYTES, scratch.settle_size(folder, None))
    request = Request("sweep", (folder,), _SHORT_SECONDS, size_bytes=size_bytes)
    outcome = measuring.run_outline(make_outline(host, request), (), False, None)
    if outcome.result.points:
        views.say("\n4. Results", "bold underline")
        views.show_result(outcome.result)
    place = os.getcwd() if os.access(".", os.W_OK) else folder
    pdf = f"{place}/nvmetune-{time.strftime('%Y-%m-%d-%H%M%S')}.pdf"
    status = measuring.conclude(outcome, pdf, identify=False)
    tell("`nvmetune apply` fixes what the checklist found; `nvmetune --help` lists the rest.")
    return status
