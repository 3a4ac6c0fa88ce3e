"""Tables for a person at a terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from nvmetune.checklist.finding import FIX, MANUAL, OK, UNKNOWN, Finding, worst_first
from nvmetune.cli.running import Phase, StudyStatus
from nvmetune.cli.streams import harmless
from nvmetune.machine.summary import MachineSummary
from nvmetune.measure.command import command_with_more_runs
from nvmetune.present import answer_words, headline
from nvmetune.present.cards import Card
from nvmetune.present.front import Front
from nvmetune.present.layouts import presentation_of
from nvmetune.present.standing import standing_offer, standing_verdicts
from nvmetune.present.tables.figures import PERCENTILE_KEY
from nvmetune.present.tables.judged import verdicts_table
from nvmetune.present.tables.model import Table
from nvmetune.present.tables.standard import tables_of, tables_of_the_test
from nvmetune.present.verdict_words import comparison_remarks, verdicts_sentence
from nvmetune.results import judging
from nvmetune.results.answer import Answer, FoundCause
from nvmetune.results.comparing import Comparison
from nvmetune.results.keys import Layout
from nvmetune.results.model import Result
from nvmetune.studies import STUDIES
from nvmetune.tuning.changes import ChangeLine
from nvmetune.tuning.plan import Plan
from nvmetune.units import count, format_duration

_STATUS_STYLES = {FIX: "bold yellow", MANUAL: "bold magenta", OK: "green"}
_TONE_STYLES = {"good": "green", "warning": "yellow", "note": ""}
_WIDEST_PROSE = 100


def _text(words: str, style: str = "") -> Text:
    """Plain text: Rich would obey [tags] in a string."""
    return Text(harmless(words), style)


def say(words: str, style: str = "") -> None:
    Console().print(_text(words, style), soft_wrap=True)


def show_table(
    header: Sequence[str],
    rows: Iterable[Sequence[str | Text]],
    wordy: int | None = None,
    stderr: bool = False,
) -> None:
    table = RichTable(box=box.SIMPLE_HEAD, show_header=any(header), show_edge=False, pad_edge=False)
    for column, name in enumerate(header):
        table.add_column(
            _text(name), justify="right" if wordy and column >= wordy else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else _text(cell) for cell in row))
    Console(stderr=stderr).print(table)


def show_machine(machine: MachineSummary) -> None:
    show_table(("", ""), machine.facts())
    for drive in machine.drives:
        say(f"\n{drive.name}: {drive.model or 'NVMe controller'}", "bold")
        show_table(("", ""), drive.facts())
    for note in machine.notes:
        say(f"\n{note}")
    if not machine.drives:
        say("\nNo NVMe drive was found.")


def show_network(machine: MachineSummary) -> None:
    for card in machine.cards:
        say(f"\n{card.name}: network card", "bold")
        show_table(("", ""), card.facts())
    say("")
    rows = [(each.name, each.needs, each.gives, each.here) for each in machine.transports]
    show_table(("Transport", "Needs", "Gives", "On this machine"), rows)


def show_findings(findings: list[Finding]) -> None:
    def row(finding: Finding) -> tuple[Text, str, Text]:
        found = _text(finding.reading)
        remark = (
            f"{finding.why} {finding.conflict}".strip() if finding.status == FIX else finding.advice
        )
        if remark and finding.status in (FIX, MANUAL, UNKNOWN):
            found.append(_text(f"\n{remark}" if finding.reading else remark, "dim"))
        name = f"{finding.id} {finding.subject_name}".strip()
        return _text(finding.status, _STATUS_STYLES.get(finding.status, "dim")), name, found

    show_table(("Status", "Check", "Found"), map(row, worst_first(findings)))


def show_plan(plan: Plan, stderr: bool) -> None:
    rows = []
    for finding, edits, persist in plan.items:
        where = edits[0].setting if len(edits) == 1 else count(len(edits), "file")
        change = _text(finding.reading).append(_text(f"\n{where}", "dim"))
        rows.append(
            (finding.label, change, "until undone" if persist else "until restart", finding.cost)
        )
    if rows:
        show_table(("Setting", "Change", "Lasts", "Cost"), rows, stderr=stderr)


def show_changes(lines: Sequence[ChangeLine]) -> None:
    rows = [
        (line.title, f"{line.before} → {line.after}", line.lasts, line.remark) for line in lines
    ]
    show_table(("Setting", "Change", "Lasts", "State"), rows)


def show_figures(content: Table) -> None:
    say(f"\n{content.title}", "bold")
    show_table(content.header, content.rows, content.wordy)


def show_answer(result: Result) -> None:
    """The answer first, and what was considered last. The test's few figures stand between."""
    assert result.answer
    say(headline.headline(result).subject, "dim")
    _show_causes(result, result.answer)
    for content in tables_of_the_test(result):
        show_figures(content)
    _show_what_else_was_considered(result.answer)
    if answer_words.is_its_answer(result):
        _wrap_each((f"\n{line}" for line in answer_words.reservations(result)), "yellow")


def show_at_a_glance(front: Front, cards: Iterable[Card]) -> None:
    say(front.subject, "dim")
    _wrap(front.verdict.text, f"bold {_TONE_STYLES[front.verdict.tone]}")
    say("")
    _wrap_each(f"{card.title}. {card.detail}" for card in cards)
    for number, action in enumerate(front.actions, 1):
        _wrap(f"\n{number}. {action.title}", "bold")
        _wrap(action.evidence, indent=3)
        say(f"   Next: {action.advice}")


def _show_causes(result: Result, answer: Answer) -> None:
    _wrap(answer.headline, f"bold {_TONE_STYLES[answer_words.tone_of(result, answer)]}")
    _wrap_each(filter(None, [answer.standing]))
    for number, cause in enumerate(answer.counting, 1):
        say("")
        _wrap(f"{number}. {answer_words.caption(cause)}", "bold")
        _wrap(cause.evidence, indent=3)
        _show_advice(cause)
    if answer.next_test:
        _wrap(f"\nNext: {answer.next_test}")


def _show_what_else_was_considered(answer: Answer) -> None:
    if answer.merely_there:
        say(f"\n{answer_words.MERELY_THERE}", "bold")
    for cause in answer.merely_there:
        _wrap(f"{answer_words.title(cause)}. {cause.evidence}", indent=3)
        _show_advice(cause, "dim")
    if answer.ruled_out:
        _wrap(f"\nRuled out: {answer_words.ruled_out(answer)}", "dim")
    if answer.not_checked:
        say("\nNot checked", "dim")
    for line in answer_words.not_checked(answer):
        _wrap(line, "dim", indent=3)


def _show_advice(cause: FoundCause, style: str = "") -> None:
    """It is left to the terminal to wrap, so that a command in it can be copied whole."""
    say(f"   Next: {cause.advice}", style)


def _wrap(words: str, style: str = "", indent: int = 0) -> None:
    console = Console()
    text = _text(words, style)
    for line in text.wrap(console, min(console.width, _WIDEST_PROSE) - indent, overflow="ignore"):
        line.rstrip()
        console.print(Text(" " * indent) + line, soft_wrap=True)


def _wrap_each(lines: Iterable[str], style: str = "") -> None:
    for line in lines:
        _wrap(line, style)


def show_result(result: Result) -> None:
    _say_each(filter(None, [result.name]), "bold")
    _say_each(filter(None, [result.note]))
    if answer_words.is_its_answer(result):
        show_answer(result)
        return
    is_about_tails = result.layout is Layout.DATA_SHEET
    for content in tables_of(result, with_percentiles=is_about_tails):
        show_figures(content)
        if content.note and presentation_of(result.layout).has_only_own_tables:
            say(content.note, "dim")
    figures = [stats for point in result.points for stats in point.directions.values()]
    if any(is_about_tails or "99" in stats.thin for stats in figures):
        say(PERCENTILE_KEY, "dim")
    lead = headline.headline(result)
    say(f"\n{lead.subject}: {lead.answer}", "bold")
    if lead.explanation:
        say(lead.explanation)
    _say_each(headline.preconditioning(result))
    if offer := standing_offer(result):
        _say_each(headline.offer_lines(offer))
    if not result.complete:
        say(headline.unfinished_sentence(result), "yellow")
    judged = [each for each in standing_verdicts(result) if not judging.is_refused(each)]
    _say_each(dict.fromkeys(verdict.remark for verdict in judged if verdict.remark))
    _say_each(headline.remarks(result))
    for warning, points in headline.warnings_by_text(result):
        say(f"Warning ({points}): {warning}", "yellow")
    if result.answer:
        say("")
        _show_causes(result, result.answer)
        _show_what_else_was_considered(result.answer)


def show_runs(studies: Sequence[StudyStatus]) -> None:
    for status in studies:
        progress = ""
        if status.state is Phase.RUNNING:
            seconds = status.seconds_left
            left = "" if seconds is None else f", {format_duration(seconds)} left"
            progress = f" ({status.share_done:.0%}{left})"
        say(f"\n{status.study} study {status.id}: {status.state}{progress}", "bold")
        say(status.activity)
        say(f"Its result: {status.result}")


def show_comparison(comparison: Comparison, results: Sequence[Result]) -> None:
    show_figures(verdicts_table(comparison.verdicts))
    say(f"\n{verdicts_sentence(comparison.verdicts)}", "bold")
    _say_each(comparison_remarks(comparison), "yellow")
    if runs := judging.runs_to_confirm(comparison.verdicts):
        commands = [_command_again(result, runs) for result in results]
        if all(commands):
            say("These runs would confirm it, with the machine as it was for each result:")
            _say_each(f"  {command}" for command in dict.fromkeys(commands))


def _command_again(result: Result, runs: int) -> str | None:
    study = STUDIES.get(result.study)
    return command_with_more_runs(study, result, runs) if study else None


def _say_each(lines: Iterable[str], style: str = "") -> None:
    for line in lines:
        say(line, style)
