"""A caveat's sentence is for people: no outcome may depend on it."""

import contextlib
import re

import pytest

from nvmetune.causes.explaining import explain
from nvmetune.present.headline import headline
from nvmetune.present.report.privacy import anonymous
from nvmetune.present.tables.standard import tables_of
from nvmetune.results import caveats, store
from nvmetune.results.comparing import compare
from nvmetune.results.keys import Layout
from nvmetune.results.limits import check_limits, parse_limit
from nvmetune.results.soundness import void_reasons
from tests.support.released import FIRST
from tests.support.results import made_up_result, sequential_point

KINDS = list(caveats.KINDS.values())
ARGUMENTS = {kind.id: re.findall(r"{(\w+)}", kind.template) for kind in KINDS}
#: Code that looks for a phrase would find it in none of the first, and in all of the second.
WORDINGS = ["Something else.", re.sub("[{}]", "", " ".join(kind.template for kind in KINDS))]


@contextlib.contextmanager
def reworded(words):
    templates = [kind.template for kind in KINDS]
    try:
        for kind in KINDS:
            object.__setattr__(kind, "template", words)
        yield
    finally:
        for kind, template in zip(KINDS, templates, strict=True):
            object.__setattr__(kind, "template", template)


def outcomes(result):
    """All that is decided about a result, without the caveats' own words."""
    lead = headline(result)
    answer = lead.answer
    verdicts = compare(result, result).verdicts
    for reason in void_reasons(result.points):
        answer = answer.replace(reason, "")
        for verdict in verdicts:
            verdict.remark = verdict.remark.replace(reason, "")
    checks = check_limits([parse_limit("read.iops >= 1")], result.points)
    return {
        "answer": (answer, lead.figures, len(lead.reservations)),
        "explanation": explain(result),
        "explanation in a report": explain(*anonymous([result])),
        "passed": [check.passed for check in checks],
        "verdicts": verdicts,
        "tables": tables_of(result),
        "caveats": [(c.id, c.voids) for point in result.points for c in point.caveats],
    }


@pytest.mark.parametrize("words", WORDINGS, ids=["no phrase", "every phrase"])
def test_rewording_every_caveat_changes_no_outcome(machine, words):
    result = made_up_result(machine)
    result.layout = Layout.POLLING

    def outcome_with(kind):
        caveat = kind(**dict.fromkeys(ARGUMENTS[kind.id], "something"))
        point = sequential_point(1000, caveat, engine="io_uring-polled", interrupts_per_io=0)
        result.points = [point]
        return outcomes(result)

    before = {kind.id: outcome_with(kind) for kind in KINDS}
    with reworded(words):
        after = {kind.id: outcome_with(kind) for kind in KINDS}
        assert result.points[0].warnings == [words]

    assert after == before
    for aspect in ("answer", "explanation", "passed"):  # The caveats do decide these.
        assert len({str(outcome[aspect]) for outcome in before.values()}) > 1


@pytest.mark.parametrize("words", WORDINGS, ids=["no phrase", "every phrase"])
@pytest.mark.parametrize("name", ["sweep", "custom", "import"])
def test_rewording_changes_nothing_in_an_older_result(name, words):
    path = str(FIRST / f"results/{name}.json")

    with reworded(words):
        opened = store.load(path)

    assert opened == store.load(path)


@pytest.mark.usefixtures("scripted_fio")
@pytest.mark.parametrize("words", WORDINGS, ids=["no phrase", "every phrase"])
@pytest.mark.parametrize("engine", ["null", "libaio"])
def test_rewording_changes_no_outcome_of_a_study(nvmetune, machine, folder, words, engine):
    def run():
        study = "run", "custom", "--target", folder, "--size", "16M", "--engine", engine
        ran = nvmetune(*study, "--limit", "read.iops >= 1", "--json", host=machine.host())
        (point,) = ran.json["points"]
        limit = re.search("the limit is (.*?):", ran.json["explanation"] or "")
        limiter = limit and limit[1]
        return ran.status, limiter, [(each["id"], each["voids"]) for each in point["caveats"]]

    before = run()
    with reworded(words):
        assert run() == before
