"""An answer to why a drive is slow: the causes, and what else was considered."""

from collections.abc import Callable, Iterator, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from nvmetune.gui.widgets import STRETCH, Part, advice, button, column, facts, frame, label, row
from nvmetune.present import answer_words
from nvmetune.present.commands import with_quoted_commands
from nvmetune.results.answer import Answer, FoundCause
from nvmetune.results.model import Result
from nvmetune.units import count


class AnswerView(QWidget):
    """`fix_for` gives a cause's button, if it has one. `figures` stand below the causes."""

    def __init__(
        self,
        result: Result,
        fix_for: Callable[[FoundCause], QWidget | None] = lambda _: None,
        figures: Sequence[Part] = (),
        further_step: QWidget | None = None,
        folded_figures: Sequence[Part] = (),
    ) -> None:
        super().__init__()
        answer = result.answer
        assert answer
        self._fix_for = fix_for
        rest = column(*folded_figures, *self._considered(answer, further_step))
        self._rest = frame(rest, "", (0, 0))
        self._rest.hide()
        self._tally = _tally(answer)
        self.rest_button = button("", self._fold, "link")
        self._name_the_rest()
        numbered = enumerate(answer.counting, 1)
        self.setLayout(
            column(
                *([advice(f"Next: {answer.next_test}", "strong")] if answer.next_test else []),
                *(self._cause(cause, f"{number}. ") for number, cause in numbered),
                *figures,
                row(self.rest_button, STRETCH),
                self._rest,
            )
        )

    def _cause(self, cause: FoundCause, number: str = "") -> Part:
        title = label(f"{number}{answer_words.title(cause)}", "strong", wrap=False)
        heading = row(title, label(answer_words.sureness(cause), "muted", wrap=False), STRETCH)
        words = column(
            heading, label(cause.evidence), advice(f"Next: {cause.advice}", "muted"), gap=2
        )
        line = row(words, grow=words)
        if fix := self._fix_for(cause):
            line.addWidget(fix, alignment=Qt.AlignmentFlag.AlignTop)
        return line

    def _considered(self, answer: Answer, further_step: QWidget | None) -> Iterator[Part]:
        if answer.merely_there:
            yield label(answer_words.MERELY_THERE, "heading")
            yield from map(self._cause, answer.merely_there)
        lines = [("Ruled out", answer_words.ruled_out(answer))] if answer.ruled_out else []
        if answer.not_checked:
            lines.append(
                (
                    "Not checked",
                    "\n".join(map(with_quoted_commands, answer_words.not_checked(answer))),
                )
            )
        yield facts(lines)
        if further_step:
            yield row(further_step, STRETCH)

    def _fold(self) -> None:
        self._rest.setVisible(self._rest.isHidden())
        self._name_the_rest()

    def _name_the_rest(self) -> None:
        self.rest_button.setText(f"{'Show' if self._rest.isHidden() else 'Hide'} {self._tally}")


def verdict_parts(result: Result) -> Iterator[Part]:
    answer = result.answer
    assert answer
    tone = answer_words.tone_of(result, answer)
    yield label(answer.headline, "title", tone="" if tone == "note" else tone)
    if answer.standing:
        yield label(answer.standing)


def _tally(answer: Answer) -> str:
    parts = [f"{len(answer.ruled_out)} ruled out"]
    if answer.merely_there:
        parts.append(f"{count(len(answer.merely_there), 'thing')} that could matter")
    if answer.not_checked:
        parts.append(f"{len(answer.not_checked)} not checked")
    return f"the rest: {', '.join(parts)}"
