"""`studies`, `run`, `stop` and `agent`."""

import contextlib
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nvmetune import outputs
from nvmetune.bus.agent import terminal_agent
from nvmetune.cli import dry_run, exits, keeping, views
from nvmetune.cli.confirmation import serial_asker
from nvmetune.cli.detaching import LetGo, fork_off
from nvmetune.cli.progress import progress_bar
from nvmetune.cli.reporting import status_by_limits
from nvmetune.cli.run_parser import given_options, request_from
from nvmetune.cli.running import Phase, Registration, statuses, stop_study
from nvmetune.cli.streams import agrees, can_ask, print_json, tell
from nvmetune.errors import BadInput
from nvmetune.files import shell_word
from nvmetune.host import Host
from nvmetune.measure import briefing, options
from nvmetune.measure.backends.fabric.agent import serve
from nvmetune.measure.backends.fabric.ends import LocalEnd
from nvmetune.measure.backends.fabric.lines import Lines
from nvmetune.measure.context import StudyContext
from nvmetune.measure.health import CriticalWarning
from nvmetune.measure.progress import Progress
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Ending, Session, User
from nvmetune.present.headline import headline
from nvmetune.present.report.export import ReportOptions, write_report
from nvmetune.results import claims, store
from nvmetune.results.model import Result
from nvmetune.results.offer import Offer
from nvmetune.studies import STUDIES
from nvmetune.studies.offering import KEEP, Keep
from nvmetune.studies.planning import plan_study
from nvmetune.studies.resuming import request_to_resume, why_not_resumable
from nvmetune.units import join_words
from nvmetune_core.errors import Error, Failed, InvalidRequest, Refused


@dataclass(frozen=True, kw_only=True)
class Permissions:
    """What the user has allowed beforehand. In a terminal the rest is asked."""

    #: Serial numbers: of drives to overwrite, and of drives to hand to SPDK.
    erase: Sequence[str] = ()
    serials: Sequence[str] = ()
    may_write_much: bool = False
    despite_health: bool = False
    force_output: bool = False


def studies(arguments: Namespace, _: Host) -> int:
    if arguments.json:
        fields = ("name", "title", "summary", "needs")
        rows = [{name: getattr(study, name) for name in fields} for study in STUDIES.values()]
        print_json({"format": 1, "studies": rows})
    else:
        lines = [(study.name, study.summary, ", ".join(study.needs)) for study in STUDIES.values()]
        views.show_table(("Study", "What it does", "Needs"), lines)
    return exits.DONE


def run(arguments: Namespace, host: Host) -> int:
    _check_outputs(arguments)
    schedule = plan_study(host, _request(arguments))
    if arguments.dry_run:
        show = dry_run.print_schedule if arguments.json else dry_run.show_schedule
        show(schedule, arguments.yes)
        return exits.DONE
    with contextlib.ExitStack() as held:
        let_go = fork_off(arguments.json, held) if arguments.detach else None
        if isinstance(let_go, int):
            return let_go
        return _run_and_report(arguments, schedule, let_go)


def _check_outputs(arguments: Namespace) -> None:
    for path in filter(None, [arguments.resume, arguments.output]):
        claims.refuse_if_claimed(path)
    if arguments.output is not None:
        outputs.check_output(arguments.output, outputs.RESULT, arguments.force)
    inputs = given_options(arguments).get("--file", [])
    outputs.check_apart([arguments.output or arguments.resume, arguments.pdf], inputs)
    outputs.check_apart([arguments.pdf], [arguments.resume])
    if arguments.pdf is not None:
        outputs.check_output(arguments.pdf, outputs.PDF, arguments.force)


def _request(arguments: Namespace) -> StudyRequest:
    if not arguments.resume:
        if arguments.study is None:
            raise BadInput("Name a study and a --target, such as: nvmetune run sweep --target ~")
        return request_from(arguments)
    surplus = list(given_options(arguments))
    if arguments.target:
        surplus.append("--target")
    if arguments.study:
        surplus.append("the study's name")
    if surplus:
        raise BadInput(
            f"--resume takes the study as it is in the result. Leave out {join_words(surplus)}."
        )
    return request_to_resume(store.load(arguments.resume))


def _run_and_report(arguments: Namespace, schedule: Schedule, let_go: LetGo | None) -> int:
    permissions = Permissions(
        erase=arguments.erase,
        serials=arguments.serial,
        may_write_much=arguments.yes,
        despite_health=arguments.despite_health,
        force_output=arguments.force or arguments.output is None,  # A resumed result is ours.
    )
    ending = run_schedule(schedule, permissions, arguments.output or arguments.resume, let_go)
    result = ending.result
    context = schedule.context
    not_written = None
    not_kept = None
    with _despite_hangup():
        if arguments.pdf and result.points:
            not_written = _write_pdf(arguments, result)
        is_to_be_kept = context[KEEP] == Keep.ALWAYS and not context.request.resumes
        if result.offer and result.complete and is_to_be_kept:
            not_kept = _keep_for_good(context, result.offer)
    if result.points or result.complete:
        if arguments.json:
            print_json(result)
        else:
            views.show_result(result)
    _tell_where(ending)
    if arguments.pdf and result.points and not not_written:
        tell(f"The report is in {arguments.pdf}")
    _raise_together(ending.error, not_written, not_kept)
    if ending.stopped:
        return _tell_it_stopped(ending)
    _tell_what_is_next(context, result, shell_word(ending.paths[0]))
    return status_by_limits(result)


@contextlib.contextmanager
def _despite_hangup() -> Iterator[None]:
    """What is left to do takes seconds, and needs no terminal."""
    before = signal.signal(signal.SIGHUP, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, before)


def _write_pdf(arguments: Namespace, result: Result) -> Error | None:
    try:
        how = ReportOptions(identify=arguments.identify)
        write_report([result], arguments.pdf, "pdf", how, arguments.force)
    except Error as error:
        return Failed(f"The report was not written. {error}")
    return None


def _keep_for_good(context: StudyContext, offer: Offer) -> Error | None:
    try:
        keeping.keep_offer(context.host, offer, persist=True, by_name=context[options.NAMED] or ())
    except Error as error:
        return Failed(f"The settings were not kept for good. {error}")
    return None


def _raise_together(*failures: Error | None) -> None:
    """The first one's kind decides the exit status."""
    if found := [failure for failure in failures if failure]:
        kind = BadInput if isinstance(found[0], InvalidRequest) else Failed
        raise kind("\n".join(map(str, found))) from found[0]


def _tell_what_is_next(context: StudyContext, result: Result, quoted_path: str) -> None:
    if result.offer and not context.request.resumes and context[KEEP] != Keep.ALWAYS:
        _tell_how_to_keep(result.offer, context[options.NAMED] or (), quoted_path)
    if result.awaits_end_of_boot:
        tell(
            f"Poll queues are set up. Restart, then judge them: nvmetune run --resume {quoted_path}"
        )


def _tell_how_to_keep(offer: Offer, named: Sequence[str], quoted_path: str) -> None:
    keep = f"nvmetune keep {quoted_path}"
    if offer.applied:
        titles = join_words(dict.fromkeys(change.title for change in offer.chosen(named)))
        tell(f"In force until undo or restart: {titles}.")
    elif offer.chosen():
        tell(f"To apply the everyday ones, until undo or restart: {keep}")
    if offer.chosen():
        tell(f"To keep it for good: {keep} --persist")
    if drastic := [change.tunable for change in offer.held_back()]:
        tell(f"To have the benchmark's settings too: {keep} --also {','.join(drastic)}")


def run_schedule(
    schedule: Schedule,
    permissions: Permissions,
    output: str | None = None,
    let_go: LetGo | None = None,
) -> Ending:
    _refuse_what_cannot_be_confirmed(schedule, permissions)
    may_write_much = _brief(schedule, permissions.may_write_much)
    context = schedule.context
    with contextlib.ExitStack() as prompts, progress_bar() as show:

        def on_progress(progress: Progress) -> None:
            show(progress)
            registration.note_start(session.result.started)
            registration.update(progress.activity, progress.share_done, progress.seconds_left)

        def goes_on_despite(warning: CriticalWarning) -> bool:
            if permissions.despite_health:
                tell(f"{warning.report} It is measured all the same, as you asked.")
            return permissions.despite_health

        def detach() -> None:
            if let_go:
                prompts.close()
                let_go(registration)

        if schedule.needs_helper or context.request.resumes:
            prompts.enter_context(terminal_agent())
        user = User(
            ask_serial=serial_asker(permissions.erase, permissions.serials),
            on_progress=on_progress,
            ask_despite_health=goes_on_despite,
            tell=tell,
            on_no_more_questions=detach,
        )
        session = Session(
            schedule,
            user,
            output=output,
            may_write_much=may_write_much,
            force_output=permissions.force_output,
        )
        registration = Registration(context.study.name, session.result_path)
        ending = session.run()
    phase = Phase.FINISHED
    if ending.stopped:
        phase = Phase.STOPPED
    elif ending.error:
        phase = Phase.FAILED
    registration.end(phase, str(ending.error or headline(ending.result).answer))
    return ending


def _refuse_what_cannot_be_confirmed(schedule: Schedule, permissions: Permissions) -> None:
    needs = schedule.needs
    if can_ask() or permissions.erase:
        return
    if needs.erased:
        raise Refused(
            f"This workload destroys the data on {needs.erased[0].name}. If that is meant, add "
            "--erase with its serial number; or measure a folder instead."
        )
    if needs.rebound and not permissions.serials:
        raise Refused(
            "SPDK takes the drive from the kernel. If that is meant, add --serial with its "
            "serial number."
        )


def _brief(schedule: Schedule, may_write_much: bool) -> bool:
    """Says what is ahead. Returns whether the write limit is lifted, now or beforehand."""
    tell(f"{schedule.context.study.title}: {briefing.describe(schedule, may_write_much)}")
    for remark in briefing.remarks(schedule, may_write_much):
        tell(remark)
    if may_write_much or not schedule.hazards or not can_ask():
        return may_write_much
    if not agrees(f"{briefing.hazards(schedule)} Go on?"):
        raise Refused("Nothing was written.")
    return True


def conclude(ending: Ending) -> int:
    """Says where the result is, even if the study then failed, and gives the exit status."""
    _tell_where(ending)
    _raise_together(ending.error)
    return _tell_it_stopped(ending) if ending.stopped else exits.DONE


def _tell_where(ending: Ending) -> None:
    if not ending.paths:
        return
    tell(f"The result is in {shell_word(ending.paths[0])}")
    if not ending.result.complete and not why_not_resumable(ending.result):
        tell(f"To go on: nvmetune run --resume {shell_word(ending.paths[0])}")


def _tell_it_stopped(ending: Ending) -> int:
    tell("Stopped. The finished points are kept." if ending.paths else "Stopped.")
    return exits.INTERRUPTED


def agent(_: Namespace, host: Host) -> int:
    serve(LocalEnd(host), Lines(sys.stdin.fileno(), sys.stdout.fileno()))
    return exits.DONE


def stop(arguments: Namespace, _: Host) -> int:
    running = [each for each in statuses() if each.state is Phase.RUNNING]
    chosen = [each for each in running if arguments.id in (None, each.id)]
    if arguments.id is not None and not chosen:
        raise BadInput("No running study has that id. `nvmetune status` lists them.")
    for each in chosen:
        stop_study(each)
        tell(f"The {each.study} study has stopped. What it had finished is in {each.result}")
    if not chosen:
        tell("No study of yours is running.")
    return exits.DONE
