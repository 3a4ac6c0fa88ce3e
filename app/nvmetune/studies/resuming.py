"""A result keeps its request, so that a study can go on after a stop, a crash or a restart."""

from dataclasses import replace

import msgspec

from nvmetune.errors import BadInput
from nvmetune.files import path_shown_as
from nvmetune.machine.target_summary import TargetKind
from nvmetune.measure import options
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.result_options import NAME, NOTE
from nvmetune.results import judging
from nvmetune.results.model import Result
from nvmetune.studies import STUDIES
from nvmetune.studies.offering import KEEP

#: What was said of one run, or agreed to for it alone.
_NOT_REPEATED = (NAME.key, NOTE.key, KEEP.key, options.WITH_REBOOT.key)
#: Of other targets, a result holds only a description.
_NAMED_BY_THE_RESULT = (TargetKind.FOLDER, TargetKind.DRIVE, TargetKind.BLOCK)


def can_run_again(result: Result) -> bool:
    are_named = all(target.kind in _NAMED_BY_THE_RESULT for target in result.targets)
    return bool(result.study in STUDIES and result.targets and result.points and are_named)


def runs_to_confirm(result: Result) -> int | None:
    """None where its verdicts are settled, or its study cannot be run with more."""
    if not can_run_again(result) or not result.complete:
        return None
    takes_repeats = any(each.key == options.REPEATS.key for each in STUDIES[result.study].options)
    return judging.runs_to_confirm(result.verdicts) if takes_repeats else None


def request_to_run_again(result: Result, runs: int | None = None) -> StudyRequest:
    request = _stored_request(result)
    values = {key: value for key, value in request.values.items() if key not in _NOT_REPEATED}
    if options.SIZE.stored_in(result.request) is None:
        values.pop(options.SIZE.key, None)
    if runs:
        values[options.REPEATS.key] = runs
    return replace(request, values=values)


def why_not_resumable(result: Result) -> str | None:
    study = STUDIES.get(result.study)
    if not study or not result.request or not result.targets:
        return "This result does not hold a study that nvmetune can run."
    if result.awaits_end_of_boot:
        return None
    if result.complete:
        return "This study has finished, so there is nothing to resume."
    if not study.resumable:
        return f"The {study.name} study counts only if it is made in one go. Run it again."
    return None


def request_to_resume(result: Result) -> StudyRequest:
    if reason := why_not_resumable(result):
        raise BadInput(reason)
    return replace(_stored_request(result), resumes=result)


def _stored_request(result: Result) -> StudyRequest:
    """The result's own targets name the drives, and by WWID."""
    study = STUDIES[result.study]
    values = {}
    for option in study.options_on(study.backend_for(result.request.get(options.WORKLOAD.key))):
        stored = option.stored_in(result.request)
        if stored is None:
            continue
        try:
            values[option.key] = msgspec.convert(stored, option.value_type)
        except msgspec.ValidationError as error:
            raise BadInput(
                f"The result's request is damaged ({option.key}: {error}). Run the study again."
            ) from None
    if files := [each.span_bytes for each in result.targets if each.kind is TargetKind.FOLDER]:
        values[options.SIZE.key] = min(files)
    targets = tuple(target.wwid or path_shown_as(target.path) for target in result.targets)
    return StudyRequest(result.study, targets, values)
