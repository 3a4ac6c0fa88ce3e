"""`studies`, `run` and `report`."""

import contextlib
import os
import shlex
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence

import rich.progress
from rich.console import Console

from nvmetune import folders
from nvmetune.bus.agent import terminal_agent
from nvmetune.cli import exits, tuning, views
from nvmetune.cli.confirmation import serial_asker
from nvmetune.cli.streams import agrees, can_ask, harmless, print_json, tell
from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.measure.bench import Progress
from nvmetune.measure.matrix import Matrix, listed, load_matrix
from nvmetune.measure.outline import Outline, make_outline
from nvmetune.measure.request import Request
from nvmetune.measure.runner import Outcome, Runner
from nvmetune.measure.studies import STUDIES
from nvmetune.measure.studies.prove import request_to_resume
from nvmetune.report.export import write_report
from nvmetune.results import store
from nvmetune.results.model import Result
from nvmetune.units import format_duration, format_number
from nvmetune_core.errors import Refused


def studies(options: Namespace, _: Host) -> int:
    if options.json:
        fields = ("name", "title", "summary", "needs")
        rows = [{name: getattr(study, name) for name in fields} for study in STUDIES.values()]
        print_json({"format": 1, "studies": rows})
    else:
        lines = [(study.name, study.summary, ", ".join(study.needs)) for study in STUDIES.values()]
        views.show_table(("Study", "What it does", "Needs"), lines)
    return exits.DONE


def run(options: Namespace, host: Host) -> int:
    outputs = [path for path in (options.output, options.pdf) if path is not None]
    for path in outputs:
        folders.check_output(path)
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise BadInput("The result and the PDF need a file each. Give two names.")
    outline = make_outline(host, _request(options))
    output = options.output or options.resume
    outcome = run_outline(outline, options.erase, options.yes, output)
    result = outcome.result
    if result.points and options.json:
        print_json(result)
    elif result.points:
        views.show_result(result)
    status = conclude(outcome, options.pdf, options.identify)
    if status == exits.DONE:
        _offer(options, host, result, outcome.paths[0])
    missed = any(not check.passed for check in result.limits)
    return status or (exits.SOMETHING_TO_FIX if missed else exits.DONE)


def _request(options: Namespace) -> Request:
    if options.resume:
        if options.target or options.study not in (None, "prove"):
            raise BadInput(
                "--resume takes the study and its target from the result. Leave them out."
            )
        return request_to_resume(store.load(options.resume))
    if options.study is None or not options.target:
        raise BadInput("Name a study and a --target, such as: nvmetune run sweep --target ~")
    matrix = load_matrix(options.file) if options.file is not None else None
    if options.limit:
        matrix = matrix or Matrix()
        matrix.limits = [*listed(matrix.limits), *options.limit]
    return Request(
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
        full=options.full,
        one_core=options.one_core,
        until_percentile=options.until_percentile and options.until_percentile.removeprefix("p"),
        goal=options.goal,
        budget_s=options.budget,
        only=options.only and tuple(options.only),
        keep=options.keep and options.keep != "no",
        with_reboot=options.with_reboot,
        matrix=matrix,
    )


def _offer(options: Namespace, host: Host, result: Result, path: str) -> None:
    quoted = shlex.quote(path)
    if result.offer and options.keep == "always":
        tuning.keep_offer(host, result.offer, persist=True, by_name=options.only or ())
    elif result.offer and not options.resume:
        state = (
            "They are in force until undo or restart"
            if result.offer.applied
            else (f"`nvmetune keep {quoted}` applies them until undo or restart")
        )
        tell(f"{state}. To keep them for good: nvmetune keep {quoted} --persist")
    if result.awaits_end_of_boot:
        tell(f"Poll queues are set up. Restart, then judge them: nvmetune run --resume {quoted}")


def run_outline(outline: Outline, erase: Sequence[str], yes: bool, output: str | None) -> Outcome:
    if outline.erased and not erase and not can_ask():
        raise Refused(
            f"This workload destroys the data on {outline.erased[0].name}. If that is meant, add "
            "--erase with its serial number; or measure a folder instead."
        )
    tell(f"{outline.study.title}: {outline.describe()}")
    for remark in outline.remarks:
        tell(remark)
    if outline.needs_write_consent and not yes and can_ask():
        if not agrees("That much writing wears the drive. Go on?"):
            raise Refused("Nothing was written.")
        yes = True
    asks = outline.needs_helper or outline.request.resumes
    with terminal_agent() if asks else contextlib.nullcontext(), _progress_bar() as show:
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
