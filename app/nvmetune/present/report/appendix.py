"""All of a result that its first page leaves out. It holds only what applies."""

from collections.abc import Iterator, Sequence

from reportlab.platypus import Flowable, KeepTogether

from nvmetune.checklist.finding import (
    FIX,
    MANUAL,
    NOT_APPLICABLE,
    STATUS_WORDS,
    UNKNOWN,
    Finding,
    worst_first,
)
from nvmetune.machine.picture import draw_machine
from nvmetune.machine.summary import MachineSummary
from nvmetune.present import answer_words, headline
from nvmetune.present.charts.model import Chart
from nvmetune.present.front import MOST_ACTIONS, Action, reservations_of
from nvmetune.present.report import blocks, first_page
from nvmetune.present.report.blocks import (
    advice,
    heading,
    panel,
    section,
    table,
    text,
    titled_table,
)
from nvmetune.present.report.drawings import ChartDrawing, MachineDrawing
from nvmetune.present.standing import standing_offer
from nvmetune.present.tables.drives import counters_table, side_by_side_tables, spread_table
from nvmetune.present.tables.figures import grid_table
from nvmetune.present.tables.standard import tables_of
from nvmetune.results.answer import Answer
from nvmetune.results.model import Result
from nvmetune.units import count
from nvmetune_core.fio.engines import Program
from nvmetune_core.records import SettingState
from nvmetune_core.subjects import Subject

_MOST_JOB_ROWS = 30
_TERMS = "IOPS: requests a second. Latency: the time for one. QD: requests in flight at once."


def appendix(result: Result, charts: Sequence[Chart]) -> Iterator[Flowable]:
    if result.answer:
        yield from _what_else_was_considered(result.answer)
    yield from section("Circumstances", _facts(_circumstances(result)))
    yield from _machines(result)
    yield from _changes(result)
    yield from _charts(charts)
    grid = grid_table(result)
    for content in tables_of(result):
        if content != grid:
            yield from titled_table(content)
    yield from _warnings(result)
    yield from _job(result)


def _what_else_was_considered(answer: Answer) -> Iterator[Flowable]:
    if further := answer.counting[MOST_ACTIONS:]:
        yield from heading("Further causes")
    for number, cause in enumerate(further, MOST_ACTIONS + 1):
        action = Action(answer_words.caption(cause), cause.evidence, cause.advice)
        yield from first_page.numbered(number, action)
    there = [
        [
            text(answer_words.title(cause), "cell-strong"),
            advice(f"{cause.evidence} {cause.advice}", "cell"),
        ]
        for cause in answer.merely_there
    ]
    if there:
        yield from section(answer_words.MERELY_THERE, table((), there, (1, 5)))
    rows: list[list[object]] = []
    if answer.ruled_out:
        rows.append([text("Ruled out", "cell-strong"), answer_words.ruled_out(answer)])
    if lines := answer_words.not_checked(answer):
        rows.append([text("Not checked", "cell-strong"), [advice(line, "cell") for line in lines]])
    if rows:
        yield from section("What else was considered", table((), rows, (1, 5)))


def _circumstances(result: Result) -> list[tuple[str, str]]:
    drives = result.machine.drives if result.machine else []
    drives = [drive for drive in drives if drive.name in result.measured_drives]
    rows = [("Measured on", target.description) for target in result.targets]
    rows += [("Serial number", f"{drive.name}: {drive.serial}") for drive in drives if drive.serial]
    rows += [("Hardware limit", f"{drive.name}: {drive.limit}") for drive in drives if drive.limit]
    if checklist := headline.checklist_sentence(result):
        rows.append(("Checklist", checklist))
    if result.changes is not None:
        in_force = sum(change.state == SettingState.IN_FORCE for change in result.changes)
        rows.append(("Tuning", f"{count(in_force, 'change')} by nvmetune in force."))
    rows += [("Preconditioning", line) for line in headline.preconditioning(result)]
    if offer := standing_offer(result):
        rows.append(("Offer", " ".join(headline.offer_lines(offer))))
    rows += [("Note", note) for note in headline.remarks(result)]
    beyond_the_first_page = reservations_of(result)[first_page.MOST_RESERVATIONS :]
    rows += [("Take care", line) for line in beyond_the_first_page]
    return [*rows, ("Terms", _TERMS)]


def _facts(rows: Sequence[tuple[str, str]], value_share: float = 5) -> Flowable:
    cells = [[text(name, "cell-strong"), advice(value, "cell")] for name, value in rows]
    return table((), cells, (1, value_share))


def for_a_vendor(result: Result, together: Sequence[Result]) -> Iterator[Flowable]:
    drives = {drive.name: drive for drive in result.machine.drives} if result.machine else {}
    for place, target in enumerate(result.targets):
        yield from heading(f"Drive {place + 1}: {target.title}")
        facts = [
            fact for name in target.drives if name in drives for fact in drives[name].identity()
        ]
        facts += [("Measured on", target.description), ("At the start", target.preconditioning)]
        yield _facts(facts)
    counters = counters_table(result, only_risen=False)
    for content in (*side_by_side_tables(together), counters, spread_table(result)):
        if content.rows:
            yield from titled_table(content)


def _machines(result: Result) -> Iterator[Flowable]:
    for end in result.ends:
        yield from _machine(
            end.machine, end.title, [Subject.card(end.card or "").label], with_cards=True
        )
        yield from _checklist(end.findings, f"{end.title}: checklist")
    if result.machine and not result.ends:
        yield from _machine(result.machine, "Machine", result.measured_drives)
    yield from _checklist(result.findings, f"Checklist ({result.profile})")


def _machine(
    machine: MachineSummary, title: str, measured: list[str], with_cards: bool = False
) -> Iterator[Flowable]:
    yield from heading(title)
    yield _facts(machine.facts() + machine.firmware_facts(), value_share=6)
    if not machine.drives and not (with_cards and machine.cards):
        yield text("No NVMe drive was found.", "muted")
        return
    picture = draw_machine(machine, blocks.WIDTH / MachineDrawing.LINE, with_cards)
    yield MachineDrawing(picture, measured)
    for drive in machine.drives:
        if drive.name in measured:
            facts = "; ".join(f"{name}: {value}" for name, value in drive.identity()[2:])
            yield text(f"{drive.name}. {facts}. {drive.evidence}", "muted")


def _checklist(findings: list[Finding], title: str) -> Iterator[Flowable]:
    rows = []
    for finding in worst_first([each for each in findings if each.status != NOT_APPLICABLE]):
        urgent = finding.status in (FIX, MANUAL)
        status = text(
            STATUS_WORDS.get(finding.status, finding.status), "cell-warning" if urgent else "cell"
        )
        details = [text(finding.reading, "cell")] if finding.reading else []
        if urgent or finding.status == UNKNOWN:
            details.append(
                advice(finding.why if finding.status == FIX else finding.advice, "cell-note")
            )
        rows.append([status, finding.label, details or ""])
    if rows:
        yield from section(title, table(("Status", "Check", "Found"), rows, (1.1, 3, 4.6)))


def _changes(result: Result) -> Iterator[Flowable]:
    if result.changes:
        rows = [(c.title, f"{c.before} → {c.after}", c.lasts, c.remark) for c in result.changes]
        header = "Setting", "Change", "Lasts", "State"
        yield from section("Changes in force", table(header, rows, (3, 3, 1.6, 2.4)))


def _charts(charts: Sequence[Chart]) -> Iterator[Flowable]:
    drawings = [ChartDrawing(chart, 205) for chart in charts]
    if drawings:
        yield KeepTogether([text("Charts", "heading"), drawings[0]])
        yield from drawings[1:]


def _warnings(result: Result) -> Iterator[Flowable]:
    if rows := headline.warnings_by_text(result):
        yield from section("Warnings", table(("Warning", "Points"), rows, (5, 2)))


def _job(result: Result) -> Iterator[Flowable]:
    points = [point for point in result.points if point.job]
    if not points:
        return
    first, *others = points
    lines = first.job.splitlines()[:100]
    intro = (
        "Save this as job.fio in the target folder. `fio job.fio` then repeats one run of "
        f"{first.label}."
    )
    if first.traits.program is not Program.FIO:
        intro = f"SPDK's own program repeats one run of {first.label} like this."
    job = panel([[text(line or "\N{NO-BREAK SPACE}", "code") for line in lines]])
    yield KeepTogether([text("The fio job", "heading"), advice(intro), job])
    rows = []
    for point in others[:_MOST_JOB_ROWS]:
        own = point.job.splitlines()
        differing = [line for line in own if line not in lines and not line.startswith("[")]
        names = {line.partition("=")[0] for line in own}
        differing += [
            f"(no {line})" for line in lines if "=" in line and line.partition("=")[0] not in names
        ]
        rows.append([point.label, text("  ".join(differing) or "(the same)", "code")])
    if rows:
        yield table(("Other points", "Lines that differ"), rows, (2, 6))
    if len(others) > _MOST_JOB_ROWS:
        yield text("The result file holds the job of every point.", "muted")
