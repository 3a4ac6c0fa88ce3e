"""The report: a first page for a manager, and then all that an engineer needs to repeat it."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

from reportlab.lib.pagesizes import A4
from reportlab.platypus import Flowable, KeepTogether, PageBreak, SimpleDocTemplate

from nvmetune.checklist.finding import FIX, MANUAL, STATUS_WORDS, UNKNOWN, Finding, worst_first
from nvmetune.machine.picture import draw_machine
from nvmetune.machine.summary import MachineSummary
from nvmetune.present import answer_words, headline
from nvmetune.present.charts.model import Chart
from nvmetune.present.charts.standard import overlay_charts, result_charts
from nvmetune.present.layouts.presentation import Figure
from nvmetune.present.report import answer_page, blocks, fonts
from nvmetune.present.report.blocks import heading, panel, table, text
from nvmetune.present.report.drawings import ChartDrawing, MachineDrawing
from nvmetune.present.standing import standing_offer
from nvmetune.present.tables.drives import counters_table, side_by_side_tables, spread_table
from nvmetune.present.tables.judged import verdicts_table
from nvmetune.present.tables.model import Table
from nvmetune.present.tables.standard import tables_of, tables_of_the_test
from nvmetune.present.verdict_words import comparison_remarks, verdicts_sentence
from nvmetune.results.comparing import compare_with_first, letter
from nvmetune.results.model import Result
from nvmetune.units import count
from nvmetune_core.fio.engines import Program
from nvmetune_core.records import SettingState
from nvmetune_core.subjects import Subject

_MOST_CURVES = 8
_MOST_JOB_ROWS = 30
_TERMS = "IOPS: requests a second. Latency: the time for one. QD: requests in flight at once."


def render(results: Sequence[Result], vendor: bool = False) -> bytes:
    story: list[Flowable] = []
    if len(results) > 1 and not vendor:
        story += _comparison(results)
    for result in results:
        charts = result_charts(result, _MOST_CURVES) if result.points else []
        if story:
            story.append(PageBreak())
        charts_in_front = 0 if answer_words.is_its_answer(result) else 1
        story += [*_first_page(result, charts[:charts_in_front]), PageBreak()]
        if vendor:
            story += _for_a_vendor(result, together=results if result is results[0] else ())
        story += [*_machines(result), *_changes(result), *_charts(charts[charts_in_front:])]
        in_front = tables_of_the_test(result)
        later = [each for each in tables_of(result) if each not in in_front]
        story += [part for each in later for part in _table(each)]
        story += [*_warnings(result), *_job(result)]
    file = io.BytesIO()
    SimpleDocTemplate(
        file,
        pagesize=A4,
        leftMargin=blocks.MARGIN,
        rightMargin=blocks.MARGIN,
        topMargin=blocks.MARGIN,
        bottomMargin=blocks.MARGIN,
        title="nvmetune report",
        author="",
        creator="nvmetune",
    ).build(story, onFirstPage=_footer, onLaterPages=_footer)
    return file.getvalue()


def _footer(canvas: Any, _: object) -> None:
    canvas.setFillColor(blocks.MUTED)
    left = blocks.MARGIN + 6
    fonts.draw_text(canvas, (left, 28), "nvmetune report", 7)
    fonts.draw_text(canvas, (left + blocks.WIDTH, 28), str(canvas.getPageNumber()), 7, align=1)


def _comparison(results: Sequence[Result]) -> Iterator[Flowable]:
    yield text("Comparison", "title")
    rows = [[text(letter(n), "cell-strong"), result.caption] for n, result in enumerate(results)]
    yield table((), rows, (1, 16))
    for title, comparison in compare_with_first(results):
        yield text(f"{title}. {verdicts_sentence(comparison.verdicts)}", "verdict")
        if remarks := comparison_remarks(comparison):
            yield panel([[text(line, "warning") for line in remarks]], blocks.WARNING_PANEL)
        if comparison.verdicts:
            yield from _table(verdicts_table(comparison.verdicts, title))
    yield from _charts(overlay_charts(results, _MOST_CURVES))


def _first_page(result: Result, charts: Sequence[Chart]) -> Iterator[Flowable]:
    lead = headline.headline(result)
    yield text(lead.subject[:160] or result.study, "title")
    byline = result.name, result.title, result.start_to_the_minute, result.host_name
    yield text(" · ".join(filter(None, byline)), "muted")
    if result.note:
        yield text(result.note, "muted")
    if result.answer:
        yield from answer_page.verdict_and_causes(result.answer)
    if answer_words.is_its_answer(result):
        yield from _after_the_answer(result)
        return
    yield text(lead.answer, "verdict")
    if lead.explanation:
        yield text(lead.explanation)
    if lead.figures:
        yield panel(list(map(_figure, lead.figures)))
    yield from _reservations(lead.reservations)
    yield from (ChartDrawing(chart, 240) for chart in charts)
    yield from _closing(result)


def _after_the_answer(result: Result) -> Iterator[Flowable]:
    yield from _reservations(answer_words.reservations(result))
    for content in tables_of_the_test(result):
        yield from _table(content)
    yield from _closing(result)


def _reservations(sentences: Sequence[str]) -> Iterator[Flowable]:
    if sentences:
        lines = [text(line, "warning") for line in sentences]
        yield panel([[text("Take care", "cell-warning"), *lines]], blocks.WARNING_PANEL)


def _closing(result: Result) -> Iterator[Flowable]:
    if result.answer:
        yield from answer_page.what_else_was_considered(result.answer)
    yield from heading("In short")
    yield _facts(_in_short(result))


def _figure(figure: Figure) -> list[Flowable]:
    return [text(figure.value, "figure"), text(figure.meaning, "cell-note")]


def _in_short(result: Result) -> list[tuple[str, str]]:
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
    return [*rows, ("Terms", _TERMS)]


def _facts(rows: Sequence[tuple[str, str]], value_share: float = 5) -> Flowable:
    cells = [[text(name, "cell-strong"), value] for name, value in rows]
    return table((), cells, (1, value_share))


def _for_a_vendor(result: Result, together: Sequence[Result]) -> Iterator[Flowable]:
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
            yield from _table(content)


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
    if not findings:
        return
    yield from heading(title)
    rows = []
    for finding in worst_first(findings):
        urgent = finding.status in (FIX, MANUAL)
        status = text(
            STATUS_WORDS.get(finding.status, finding.status), "cell-warning" if urgent else "cell"
        )
        details = [text(finding.reading, "cell")] if finding.reading else []
        if urgent or finding.status == UNKNOWN:
            details.append(
                text(finding.why if finding.status == FIX else finding.advice, "cell-note")
            )
        rows.append([status, finding.label, details or ""])
    yield table(("Status", "Check", "Found"), rows, (1.1, 3, 4.6))


def _changes(result: Result) -> Iterator[Flowable]:
    yield from heading("Changes in force")
    if result.changes:
        rows = [(c.title, f"{c.before} → {c.after}", c.lasts, c.remark) for c in result.changes]
        yield table(("Setting", "Change", "Lasts", "State"), rows, (3, 3, 1.6, 2.4))
    elif result.changes is None:
        yield text("None known: the root helper, which makes every change, was not there to ask.")
    else:
        yield text("None. nvmetune had changed nothing on this machine.")


def _charts(charts: Sequence[Chart]) -> Iterator[Flowable]:
    drawings = [ChartDrawing(chart, 205) for chart in charts]
    if drawings:
        yield KeepTogether([text("Charts", "heading"), drawings[0]])
        yield from drawings[1:]


def _table(content: Table) -> Iterator[Flowable]:
    columns = zip(content.header, *content.rows, strict=True)
    shares = [min(max(map(len, column)), 34) + 2 for column in columns]
    yield from heading(content.title)
    yield table(content.header, content.rows, shares, content.wordy)
    if content.note:
        yield text(content.note, "muted")


def _warnings(result: Result) -> Iterator[Flowable]:
    yield from heading("Warnings")
    rows = headline.warnings_by_text(result)
    yield table(("Warning", "Points"), rows, (5, 2)) if rows else text("None.")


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
    yield KeepTogether([text("The fio job", "heading"), text(intro), job])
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
