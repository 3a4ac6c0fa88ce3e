"""From a request to its schedule. Nothing is loaded or changed here."""

from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.measure import limiting, options
from nvmetune.measure.likeness import check_resumable
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.schedule import Schedule, make_schedule
from nvmetune.measure.study import Study
from nvmetune.studies import STUDIES
from nvmetune.tuning.choice import default_profile
from nvmetune_core.errors import printable


def study_named(name: str) -> Study:
    if name not in STUDIES:
        raise BadInput(f"There is no study '{printable(name)}'. Choose from {', '.join(STUDIES)}.")
    return STUDIES[name]


def plan_study(host: Host, request: StudyRequest) -> Schedule:
    study = study_named(request.study)
    backend = study.backend_for(request[options.WORKLOAD])
    machine = host.machine()
    if study.complete_request:
        request = study.complete_request(request)
    request = request.with_default(options.PROFILE, default_profile(machine))
    taken = {option.key: option for option in study.options_on(backend)}
    for key, value in request.values.items():
        if key not in taken:
            raise BadInput(f"The {study.name} study has no option {key}.")
        taken[key].check(value)
    if not request.targets:
        raise BadInput("Choose a folder or a drive to measure.")
    schedule = make_schedule(backend.make_context(host, machine, study, request))
    limiting.refuse_idle_limits(schedule)
    if request.resumes:
        check_resumable(schedule, request.resumes)
    return schedule
