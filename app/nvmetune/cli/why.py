"""`why`: a test of this machine, or the explaining of a result."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from nvmetune import outputs
from nvmetune.bundle import file as bundle_file
from nvmetune.bus.agent import terminal_agent
from nvmetune.cli import exits, views
from nvmetune.cli.measuring import Permissions, run_schedule
from nvmetune.cli.streams import print_json, tell
from nvmetune.errors import BadInput
from nvmetune.files import shell_word, shown_path
from nvmetune.host import Host
from nvmetune.importing.files import import_files
from nvmetune.measure import options
from nvmetune.measure.backends.bounded import BoundedBackend
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.session import Ending
from nvmetune.present.report.export import ReportOptions, write_report
from nvmetune.results import claims, store
from nvmetune.results.model import Result
from nvmetune.studies import asking_why
from nvmetune.studies.why import WHY
from nvmetune.units import join_words
from nvmetune_core.errors import Error


def why(arguments: Namespace, host: Host) -> int:
    _check_usage(arguments)
    _check_outputs(arguments)
    rated = options.RATED.read(*arguments.rated) if arguments.rated else None
    if arguments.result is None:
        ending = _of_this_machine(arguments, host, rated)
    else:
        ending = _of_a_file(arguments, rated)
    if ending.stopped:
        tell("Stopped before the answer." + (f" {_where(ending)}" if ending.paths else ""))
        return exits.INTERRUPTED
    if arguments.as_root:
        ending = _checked_as_root(arguments, host, ending)
    _show(arguments, ending)
    if arguments.pdf:
        how = ReportOptions(identify=arguments.identify)
        write_report([ending.result], arguments.pdf, "pdf", how, arguments.force)
        tell(f"The report is in {arguments.pdf}")
    if ending.error:
        raise ending.error
    return exits.DONE


def _check_usage(arguments: Namespace) -> None:
    if arguments.result is not None:
        about_this_machine = {
            "--target": arguments.target,
            "--size": arguments.size,
            "--no-load": arguments.no_load,
            "--root": arguments.root is not None,
            "--despite-health": arguments.despite_health,
        }
        if surplus := [flag for flag, is_given in about_this_machine.items() if is_given]:
            raise BadInput(f"A result is explained as it is. Leave out {join_words(surplus)}.")
    if len(arguments.target) > 1:
        raise BadInput("`why` takes one target. Run it once for each.")
    if arguments.root is not None and not arguments.no_load:
        raise BadInput("A captured machine cannot be loaded. Add --no-load.")
    if arguments.root is not None and arguments.as_root:
        raise BadInput("A captured machine has no root to ask. Leave out --as-root.")


def _check_outputs(arguments: Namespace) -> None:
    inputs = [arguments.result] if arguments.result else []
    outputs.check_apart([arguments.output, arguments.pdf], inputs)
    if arguments.output is not None:
        claims.refuse_if_claimed(arguments.output)
        outputs.check_output(arguments.output, outputs.RESULT, arguments.force)
    if arguments.pdf is not None:
        outputs.check_output(arguments.pdf, outputs.PDF, arguments.force)


def _of_this_machine(arguments: Namespace, host: Host, rated: dict[str, float] | None) -> Ending:
    request = StudyRequest(WHY.name, tuple(arguments.target) or (asking_why.usual_target(host),))
    request = request.with_default(options.RATED, rated)
    if arguments.size:
        size = BoundedBackend.adapt(options.SIZE)
        assert size
        request = request.with_value(size, size.read(*arguments.size))
    save = asking_why.Saver(arguments.output, arguments.force)
    if arguments.no_load:
        result = asking_why.only_look(host, request)
        return _outside_the_library(arguments, result) if host.captured else save(result)
    permissions = Permissions(despite_health=arguments.despite_health, force_output=arguments.force)
    run = partial(run_schedule, permissions=permissions, output=arguments.output)
    return asking_why.load_or_look(host, request, run, save)


def _of_a_file(arguments: Namespace, rated: dict[str, float] | None) -> Ending:
    path = arguments.result
    ending = _outside_the_library(arguments, asking_why.explained(_result_in(path), rated))
    return ending._replace(paths=ending.paths or [path])


def _result_in(path: str) -> Result:
    """It may be a bundle or fio's own output, too."""
    if store.looks_like_a_result(path):
        return store.load(path)
    if not bundle_file.BUNDLE.is_ours(Path(path)):
        return import_files([path])
    if result := bundle_file.load(path).result:
        return result
    raise BadInput(
        f"{shown_path(path)} holds no result. To look at its machine: nvmetune why --no-load "
        f"--root {shell_word(path)}"
    )


def _outside_the_library(arguments: Namespace, result: Result) -> Ending:
    paths = []
    if arguments.output is not None:
        store.save(result, arguments.output, arguments.force)
        paths.append(arguments.output)
    return Ending(result, stopped=False, error=None, paths=paths)


def _checked_as_root(arguments: Namespace, host: Host, ending: Ending) -> Ending:
    """A refused password costs only this step. A file that was given is left as it is."""
    try:
        with terminal_agent():
            result = asking_why.checked_as_root(host, ending.result)
        for path in ending.paths:
            if path != arguments.result:
                store.save(result, path)
    except Error as error:
        return ending._replace(error=ending.error or error)
    return ending._replace(result=result)


def _show(arguments: Namespace, ending: Ending) -> None:
    result = ending.result
    answer = result.answer
    assert answer
    path = next(iter(ending.paths), None)
    if arguments.json:
        fields = {name: getattr(answer, name) for name in answer.__struct_fields__}
        print_json({"format": 1, "result": path and shown_path(path), **fields})
    else:
        views.show_answer(result)
        tell("")
    if path and path != arguments.result:
        tell(_where(ending))
    if not result.rated and result.points and path:
        tell(f"To judge it against its box: nvmetune why {shell_word(path)} --rated read=7000")
    if answer.root_would_tell_more and not arguments.as_root and arguments.root is None:
        again = f"{shell_word(path)} " if path else ""
        tell(f"To check the rest, with one password: nvmetune why {again}--as-root")


def _where(ending: Ending) -> str:
    return f"The result is in {shell_word(ending.paths[0])}"
