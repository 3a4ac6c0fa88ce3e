"""What a result says at a glance: the report's first page, the picture and the copied text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nvmetune.causes.judged import drives_under
from nvmetune.checklist.finding import FIX, MANUAL
from nvmetune.present import answer_words, headline
from nvmetune.present.cards import Card, Statement, Tone, health_card, slot_card
from nvmetune.present.chain import Chain, chain_of
from nvmetune.present.grid import grid_of
from nvmetune.present.grid_model import Grid
from nvmetune.present.layouts.presentation import Figure
from nvmetune.present.method import method_line
from nvmetune.present.standing import standing_offer
from nvmetune.results.model import Result
from nvmetune.tuning.choice import EVERYDAY_PROFILE
from nvmetune.units import count, some_of

MOST_ACTIONS = 3
#: The findings of the checklist that can cost a drive much, and that only its owner can mend.
_OWNERS_FINDINGS = ("health", "temperature", "link", "shared-uplink")


class Action(NamedTuple):
    title: str
    evidence: str
    advice: str


@dataclass(frozen=True, kw_only=True)
class Front:
    subject: str
    #: The study, the machine, the date and nvmetune's version.
    byline: str
    verdict: Statement
    #: The sentences that back the verdict.
    support: list[str]
    figures: list[Figure]
    reservations: list[str]
    #: Without rows where the study has a chart in its place.
    grid: Grid
    chain: Chain | None
    cards: list[Card]
    actions: list[Action]
    method: str


def front_of(result: Result) -> Front:
    lead = headline.headline(result)
    answer = result.answer
    grid = grid_of(result)
    if answer and answer_words.is_its_answer(result):
        verdict = Statement(answer.headline, Tone(answer_words.tone_of(result, answer)))
        support = [answer.standing]
    else:
        verdict = Statement(lead.answer, Tone.NOTE)
        support = [lead.explanation or "", answer.headline if answer else ""]
    return Front(
        subject=lead.subject or result.study,
        byline=_byline(result),
        verdict=verdict,
        support=list(filter(None, support)),
        figures=[] if grid.rows else lead.figures,
        reservations=reservations_of(result),
        grid=grid,
        chain=chain_of(result),
        cards=_cards(result),
        actions=list(_actions(result))[:MOST_ACTIONS],
        method=method_line(result),
    )


def reservations_of(result: Result) -> list[str]:
    if answer_words.is_its_answer(result):
        return answer_words.reservations(result)
    return headline.headline(result).reservations


def _byline(result: Result) -> str:
    words = [result.title]
    if machine := result.machine:
        words.append("a virtual machine" if machine.virtual else machine.board or "")
        words.append(f"Linux {machine.kernel.release}" if machine.kernel.release else "")
    version = f"nvmetune {result.nvmetune_version}".strip()
    return " · ".join(filter(None, [*words, result.host_name, result.start_to_the_minute, version]))


def _cards(result: Result) -> list[Card]:
    """Of a lone drive. One that has nothing to tell is left out."""
    drives = drives_under(result)
    if len(drives) != 1:
        return []
    (drive,) = drives
    cards = []
    reading = next((each for each in result.health if each.drive == drive.name), None)
    if reading and (reading.has_log or reading.celsius is not None):
        cards.append(health_card(reading))
    if drive.link and drive.link.text:
        cards.append(slot_card(drive, result.rated.get("read")))
    return cards


def _actions(result: Result) -> Iterator[Action]:
    if answer := result.answer:
        for cause in answer.counting:
            yield Action(answer_words.caption(cause), cause.evidence, cause.advice)
        if answer.next_test:
            yield Action("The next test", "", answer.next_test)
        return
    for finding in result.findings:
        is_of_the_target = finding.drive in result.measured_drives
        if finding.status == MANUAL and finding.id in _OWNERS_FINDINGS and is_of_the_target:
            yield Action(finding.label, finding.current or "", finding.advice)
    if offer := standing_offer(result):
        lines = " ".join(filter(None, headline.offer_lines(offer)))
        yield Action("Keep what helped", lines, "`nvmetune keep` applies it from this result.")
    fixes = [finding.title for finding in result.findings if finding.status == FIX]
    # A benchmark's settings slow other work, and are no advice for everybody.
    if fixes and result.profile == EVERYDAY_PROFILE and not result.verdicts:
        yield Action(
            f"{count(len(fixes), 'setting')} worth trying",
            f"{some_of(list(dict.fromkeys(fixes)))}.",
            "`nvmetune run prove` measures them, and keeps them only if they help.",
        )
