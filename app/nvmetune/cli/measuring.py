"""`studies`, `run` and `report`."""

import contextlib
import os
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence

import rich.progress
from rich.console import Console

from nvmetune import folders
from nvmetune.bus.agent import terminal_agent
from nvmetune.cli import exits, views
from nvmetune.cli.confirmation import serial_asker
from nvmetune.cli.streams import agrees, can_ask, harmless, print_json, tell
from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.measure.outline import Outline, make_outline
from nvmetune.measure.request import Request
from nvmetune.measure.runner import Outcome, Progress, Runner
from nvmetune.measure.studies import STUDIES
from nvmetune.report.export import format_of, write_report
from nvmetune.results import store
from nvmetune.units import format_duration, format_number
from nvmetune_core.errors import Refused


def studies(options: Namespace, _: Host) -> int:
    if options.json:
        fields = ("name", "title", "summary", "needs")
        listed = [{name: getattr(study, name) for name in fields} for study in STUDIES.values()]
        print_json({"format": 1, "studies": listed})
    else:
        rows = [(study.name, study.summary, ", ".join(study.needs)) for study in STUDIES.values()]
        views.show_table(("Study", "What it does", "Needs"), rows)
    return exits.DONE


def run(options: Namespace, host: Host) -> int:
    outputs = [path for path in (options.output, options.pdf) if path is not None]
    for path in outputs:
        folders.check_output(path)
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise BadInput("The result and the PDF need a file each. Give two names.")
    request = Request(
        options.study,
        tuple(options.target),
        options.seconds,
        options.repeats,
        options.size,
        options.depths,
        options.workload,
        options.block_size,
        options.engine,
        options.profile,
    )
    outcome = run_outline(make_outline(host, request), options.erase, options.yes, options.output)
    if outcome.result.points and options.json:
        print_json(outcome.result)
    elif outcome.result.points:
        views.show_result(outcome.result)
    return conclude(outcome, options.pdf, options.identify)


def run_outline(outline: Outline, erase: Sequence[str], yes: bool, output: str | None) -> Outcome:
    if outline.erased and not erase and not can_ask():
        raise Refused(
            f"This workload destroys the data on {outline.erased[0].name}. If that is meant, add "
            "--erase with its serial number; or measure a folder instead."
        )
    tell(f"{outline.study.title}: {outline.describe()}")
    if outline.needs_write_consent and not yes and can_ask():
        if not agrees("That much writing wears the drive. Go on?"):
            raise Refused("Nothing was written.")
        yes = True
    needs_password = any(target.is_drive for target in outline.targets)
    with terminal_agent() if needs_password else contextlib.nullcontext(), _progress_bar() as show:
        return Runner(outline, serial_asker(erase), show, output, yes).run()


def conclude(outcome: Outcome, pdf: str | None, identify: bool) -> int:
    """What was measured is kept and reported, even if the study then failed."""
    if outcome.paths:
        tell(f"The result is in {outcome.paths[0]}")
    if pdf and outcome.result.points:
        write_report([outcome.result], pdf, "pdf", identify)
        tell(f"The report is in {pdf}")
    if outcome.error:
        raise outcome.error
    if outcome.stopped:
        tell("Stopped." + " The finished points are kept." * bool(outcome.paths))
    return exits.INTERRUPTED if outcome.stopped else exits.DONE


def report(options: Namespace, _: Host) -> int:
    kind = format_of(options.output)
    if os.path.realpath(options.output) in map(os.path.realpath, options.results):
        raise BadInput("The report would replace one of its results. Choose another name.")
    write_report(
        [store.load(path) for path in options.results], options.output, kind, options.identify
    )
    tell(f"The report is in {options.output}")
    return exits.DONE


@contextlib.contextmanager
def _progress_bar() -> Iterator[Callable[[Progress], None]]:
    console = Console(stderr=True)
    bar = rich.progress.Progress(
        rich.progress.BarColumn(20),
        rich.progress.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    )
    task, told = bar.add_task("", total=1), ""

    def show(progress: Progress) -> None:
        nonlocal told
        if not console.is_terminal:  # A log gets a line for each step.
            if progress.activity != told and not progress.activity.startswith("Warming"):
                tell(told := progress.activity)
        elif progress.share_done:  # Before that, prompts need the terminal.
            words = [harmless(progress.activity)]
            words += [f"{format_number(piece.iops)} IOPS" for piece in progress.timeline[-1:]]
            if progress.seconds_left is not None:
                words.append(f"{format_duration(progress.seconds_left)} left")
            bar.update(task, completed=progress.share_done, description=", ".join(words))
            with contextlib.suppress(OSError):
                bar.start()
                bar.refresh()

    try:
        yield show
    finally:
        if bar.live.is_started:
            with contextlib.suppress(OSError):
                bar.stop()
