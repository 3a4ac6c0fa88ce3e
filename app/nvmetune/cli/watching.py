"""`watch`."""

import contextlib
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

from nvmetune import outputs
from nvmetune.bus.agent import terminal_agent
from nvmetune.cli import views
from nvmetune.cli.measuring import conclude
from nvmetune.cli.streams import print_json, tell
from nvmetune.cli.watch_screen import WatchScreen
from nvmetune.host import Host
from nvmetune.measure.session import Ending
from nvmetune.measure.watching.watch import Watch
from nvmetune.present.report.export import ReportOptions, write_report
from nvmetune.results import claims
from nvmetune.units import join_words


def watch(arguments: Namespace, host: Host) -> int:
    _check_outputs(arguments)
    watching = Watch(
        host,
        arguments.target,
        arguments.seconds,
        output=arguments.output,
        force_output=arguments.force,
    )
    with contextlib.nullcontext() if arguments.no_helper else terminal_agent():
        watching.open(with_helper=not arguments.no_helper)
    disks = join_words(device.name for device in watching.devices if device.is_disk)
    tell("\n".join([*watching.notes, f"Watching {disks}, with no load of ours. Ctrl+C ends it."]))
    ending = _until_it_ends(watching)
    if arguments.json:
        print_json(ending.result)
    else:
        views.show_result(ending.result)
    try:
        return conclude(ending)
    finally:
        if arguments.pdf:  # Also where the result could not be saved: a watch cannot be repeated.
            how = ReportOptions(identify=arguments.identify)
            write_report([ending.result], arguments.pdf, "pdf", how, arguments.force)
            tell(f"The report is in {arguments.pdf}")


def _check_outputs(arguments: Namespace) -> None:
    if arguments.output is not None:
        claims.refuse_if_claimed(arguments.output)
        outputs.check_output(arguments.output, outputs.RESULT, arguments.force)
    if arguments.pdf is not None:
        outputs.check_output(arguments.pdf, outputs.PDF, arguments.force)
    outputs.check_apart([arguments.output, arguments.pdf], [])


def _until_it_ends(watching: Watch) -> Ending:
    """On a thread of its own, so that Ctrl+C, its ordinary end, can cut no reading in two."""
    screen = WatchScreen(notes_told=len(watching.notes))
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(watching.run, screen.show)
        try:
            with contextlib.suppress(KeyboardInterrupt):
                running.exception()
            watching.stop.set()
            return running.result()
        finally:
            watching.stop.set()
            screen.clear()
