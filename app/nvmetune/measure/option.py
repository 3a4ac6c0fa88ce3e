"""One setting of a study. Its flag, stored key, bounds, help and form field all come from here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from nvmetune.errors import BadInput
from nvmetune_core.errors import printable
from nvmetune_core.fio.stream import Stream

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Option(Generic[T]):
    #: Its name in a result's `request`.
    key: str
    #: Without one, the command line works its value out from other flags.
    flag: str | None
    help: str
    #: The type of its value, which a stored one must have too.
    value_type: Any
    #: Reads what was typed. An option without it is a switch.
    parse: Callable[[str], T] | None = None
    #: Echoes a value whose text could be taken in more than one way.
    show: Callable[[T], str] | None = None
    #: Its field's caption. The form has no field for an option without one.
    caption: str = ""
    metavar: str = "N"
    #: What a study does without it, in a word or two.
    usual: str = "Default"
    #: The only values that it takes, each with its title. The form offers those with one.
    choices: Mapping[str, str] = field(default_factory=dict)
    #: Values that the form offers, each with its title, where others may be typed too.
    suggestions: Mapping[str, str] = field(default_factory=dict)
    #: The least and the most of its number, or of each of its numbers.
    bounds: tuple[float, float] | None = None
    #: Refuses what bounds and choices cannot tell.
    verify: Callable[[T], None] | None = None
    #: What joins its texts where the flag may repeat. Otherwise the last one counts.
    separator: str | None = None
    #: Whether the text names a file, which `parse` reads.
    names_file: bool = False
    #: How it changes each stream of a study that takes it.
    shapes: Callable[[Stream, T], Stream] | None = None
    #: Of a list: the key under which a stored request may hold one value in its place.
    key_of_one: str = ""

    @property
    def name(self) -> str:
        return self.flag or self.key

    @property
    def plain_caption(self) -> str:
        return self.caption.replace("&", "")

    def stored_in(self, request: Mapping[str, Any]) -> Any:
        """Its value in a result's `request`, not yet checked; or None."""
        if self.key not in request and request.get(self.key_of_one) is not None:
            return [request[self.key_of_one]]
        return request.get(self.key)

    def read(self, *texts: str, called: str = "") -> T:
        """A refusal names the option by its flag, unless the user sees it `called` otherwise."""
        assert self.parse
        text = texts[-1] if self.separator is None else self.separator.join(texts)
        try:
            value = self.parse(text)
        except BadInput as error:
            if self.names_file:
                raise
            raise BadInput(f"{called or self.name}: {error}") from None
        self.check(value, called)
        return value

    def check(self, value: T, called: str = "") -> None:
        name = called or self.name
        if self.choices and value not in self.choices:
            raise BadInput(
                f"{name} has no '{printable(str(value))}'. Choose from {', '.join(self.choices)}."
            )
        if self.bounds:
            least, most = self.bounds
            numbers: Any = value if isinstance(value, tuple) else [value]
            for number in numbers:
                if not least <= number <= most:
                    raise BadInput(
                        f"{name} must be from {least:,} to {most:,}, not {number:,.15g}."
                    )
        if self.verify:
            try:
                self.verify(value)
            except BadInput as error:
                raise BadInput(f"{name}: {error}") from None


def as_read(offered: Iterable[Option[Any]], values: Mapping[str, Any]) -> list[str]:
    """A sentence with each quantity that was given, as it was understood; or none."""
    echoes = []
    for option in offered:
        if option.show and option.key in values and (shown := option.show(values[option.key])):
            name = option.plain_caption or option.key.replace("_", " ")
            echoes.append(f"{name.lower()} {shown}")
    return [f"Read as: {'; '.join(echoes)}."] if echoes else []


def switch(key: str, flag: str | None, help: str, caption: str = "") -> Option[bool]:
    return Option(key, flag, help, bool, caption=caption)


def parse_names(text: str) -> tuple[str, ...]:
    names = tuple(text.replace(",", " ").split())
    if not names:
        raise BadInput("A list of names is empty. Name at least one.")
    return names
