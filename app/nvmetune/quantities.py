"""A quantity and its unit, as people type them. Nothing here depends on the locale."""

import contextlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from nvmetune.errors import BadInput
from nvmetune_core.errors import printable

LONGEST_QUANTITY = 60
_LARGEST = 10**18

_QUANTITY = re.compile(
    r"([-+]?) ?([.,]?[0-9](?:[0-9.,'_ ]*[0-9])?)\.?(?:[eE]([-+]?[0-9]{1,2}))?(.*)"
)
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([.,' _])[0-9]{3}(?:\1[0-9]{3})*")
#: As in India: 10,00,000.
_LAKHS = re.compile(r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")
_ONE_MARK_BEFORE_THREE_DIGITS = re.compile(r"([1-9][0-9]{0,2})([.,])([0-9]{3})")
_DASH_OF_A_RANGE = re.compile(r"(?<=\w)(?:-| - | ?\N{EN DASH} ?) ?(?=[0-9])")
_RANGE = re.compile(r"([^-]*[^-eE])-([^-]+)")
_ONE_SIZE_WITH_A_COMMA = re.compile(
    r"[0-9]{1,3}(?:,[0-9]{3})+ ?[a-zA-Z]*|[0-9]{1,2},[0-9]+ ?[a-zA-Z]+"
)
_BITS = re.compile(r"[kKMG](?:b/s|bps|bit/s)")
_TYPOGRAPHY = str.maketrans(
    {
        "\N{RIGHT SINGLE QUOTATION MARK}": "'",
        "\N{MINUS SIGN}": "-",
        "\N{MICRO SIGN}": "u",
        "\N{GREEK SMALL LETTER MU}": "u",
    }
)


@dataclass(frozen=True, kw_only=True)
class Dimension:
    """What a quantity measures, and the units that it may come in."""

    #: As it would follow "is not".
    title: str
    examples: str
    #: The unit of a bare number, and of the value that is read.
    unit: str = ""
    #: What each unit is worth, by its name in lower case and without spaces.
    units: Mapping[str, int | Decimal] = field(default_factory=dict)
    #: Those that count only in this very case.
    exact_units: Mapping[str, int] = field(default_factory=dict)
    is_whole: bool = False
    #: Whether people give it to three decimals, so that 1.125 is plainly not 1125.
    has_fine_fractions: bool = False
    #: Nobody means more, so 7.450 GB/s is plainly not 7450 GB/s.
    most_meant: int = _LARGEST

    def read(self, text: str) -> float:
        return float(self.read_exactly(text))

    def read_exactly(self, text: str) -> Decimal:
        if len(text) > LONGEST_QUANTITY:
            raise self._refusal(text, f"it has over {LONGEST_QUANTITY} characters")
        match = _QUANTITY.fullmatch(" ".join(text.translate(_TYPOGRAPHY).split()))
        if not match:
            raise self._refusal(text, "it does not start with a number")
        sign, digits, exponent, unit = match.groups()
        factor = self._factor(text, unit.strip()) * Decimal(10) ** int(exponent or 0)
        value = self._number(text, digits, unit, factor) * factor
        if sign == "-" and value:
            raise self._refusal(text, "it is below zero")
        if value > _LARGEST:
            raise self._refusal(text, "it is too large")
        if self.is_whole and value != value.to_integral_value():
            raise self._refusal(text, "it has a fraction")
        return value

    def show(self, value: float) -> str:
        return f"{in_full(value)} {self.unit}".strip()

    def _factor(self, text: str, unit: str) -> Decimal:
        if not unit:
            return Decimal(1)
        if _BITS.fullmatch(unit):
            raise self._refusal(text, f"{unit} counts bits, and bytes have a capital B")
        factor = self.exact_units.get(unit) or self.units.get(unit.lower().replace(" ", ""))
        if not factor:
            raise self._refusal(text, f"'{printable(unit)}' is not one of its units")
        return Decimal(factor)

    def _number(self, text: str, digits: str, unit: str, factor: Decimal) -> Decimal:
        if match := _ONE_MARK_BEFORE_THREE_DIGITS.fullmatch(digits):
            return self._thousands_or_fraction(text, match, unit, factor)
        if whole := _whole_number(digits):
            return Decimal(whole)
        place = max(digits.rfind("."), digits.rfind(","))
        if place >= 0:
            head, mark, fraction = digits[:place], digits[place], digits[place + 1 :]
            whole = _whole_number(head or "0")
            could_be_a_list = mark == "," and len(fraction) > 2 and whole != "0"
            if whole and fraction.isdecimal() and mark not in head and not could_be_a_list:
                return Decimal(f"{whole}.{fraction}")
        raise self._refusal(text, "its digits are not grouped as one number's")

    def _thousands_or_fraction(
        self, text: str, match: re.Match[str], unit: str, factor: Decimal
    ) -> Decimal:
        head, mark, tail = match.groups()
        large = Decimal(head + tail)
        small = large / 1000
        if large * factor > self.most_meant:
            return small
        if mark == ",":
            return large
        is_round = large % 10 == 0 or large % 512 == 0
        if self.has_fine_fractions and not is_round:
            return small
        plainly_small = f"{small.normalize():f}" if tail.endswith("0") else f"{small}0"
        raise BadInput(
            f"'{printable(text.strip())}' is ambiguous: the point could mark thousands or a "
            f"fraction. Write {large}{unit} or {plainly_small}{unit}."
        )

    def _refusal(self, text: str, reason: str) -> BadInput:
        return BadInput(
            f"'{printable(text.strip(), LONGEST_QUANTITY)}' is not {self.title}: {reason}. "
            f"Write it as {self.examples}."
        )


def _whole_number(digits: str) -> str | None:
    if digits.isdecimal() or _THOUSANDS.fullmatch(digits) or _LAKHS.fullmatch(digits):
        return re.sub("[^0-9]", "", digits)
    return None


def _named(*groups: tuple[str, int | Decimal]) -> dict[str, int | Decimal]:
    return {name: factor for names, factor in groups for name in names.split()}


def _bytes_a_second(unit_bytes: int) -> dict[str, int | Decimal]:
    sizes = {"kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
    sizes |= {"ko": 10**3, "mo": 10**6, "go": 10**9}
    return {
        name + per: Decimal(size) / unit_bytes
        for name, size in sizes.items()
        for per in ("/s", "/sec", "ps")
    }


_MULTIPLES = _named(("k", 10**3), ("m million mio", 10**6))

#: K, M, G and T are powers of 1024, as in fio.
SIZE = Dimension(
    title="a size",
    examples="4K, 512M or 1.5G",
    unit="B",
    units=_named(
        ("b byte bytes", 1),
        ("k kb kib", 1 << 10),
        ("m mb mib", 1 << 20),
        ("g gb gib", 1 << 30),
        ("t tb tib", 1 << 40),
    ),
    has_fine_fractions=True,
)
DURATION = Dimension(
    title="a length of time",
    examples="5, 0.5, 90s, 10min or 2h",
    unit="s",
    units=_named(
        ("ms msec", Decimal("0.001")),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
    ),
    has_fine_fractions=True,
)
LATENCY = Dimension(
    title="a latency",
    examples="500, 500us or 1.5ms",
    unit="µs",
    units=_named(
        ("ns nsec", Decimal("0.001")), ("us usec", 1), ("ms msec k", 10**3), ("s sec", 10**6)
    ),
    exact_units={"M": 10**6},
    has_fine_fractions=True,
)
PAUSE = Dimension(
    title="a pause",
    examples="100, 100ms or 2s",
    unit="ms",
    units=_named(("us usec", Decimal("0.001")), ("ms msec", 1), ("s sec second seconds", 10**3)),
    has_fine_fractions=True,
)
IOPS = Dimension(
    title="a number of requests a second",
    examples="50000, 50k or 1.4M IOPS",
    unit="IOPS",
    units={
        multiple + unit: factor
        for multiple, factor in {"": 1, **_MULTIPLES}.items()
        for unit in ("", "iops", "/s")
    },
    most_meant=10**9 - 1,
)
MB_S = Dimension(
    title="a transfer rate",
    examples="7000, 7,000 MB/s or 7 GB/s",
    unit="MB/s",
    units=_bytes_a_second(10**6) | _MULTIPLES,
    most_meant=10**6 - 1,
)
MIB_S = Dimension(
    title="a transfer rate",
    examples="7000, 7,000 MiB/s or 7 GiB/s",
    unit="MiB/s",
    units=_bytes_a_second(1 << 20) | _MULTIPLES,
    most_meant=10**6 - 1,
)
COUNT = Dimension(title="a whole number", examples="3 or 20000", is_whole=True)
PERCENT = Dimension(
    title="a whole percentage", examples="30 or 30%", unit="%", units={"%": 1}, is_whole=True
)


def in_full(value: float) -> str:
    """With thousands marked, and no digit that was typed rounded away."""
    return f"{Decimal(f'{value:.15g}'):,f}"


def parse_size(text: str) -> int:
    size_bytes = SIZE.read_exactly(text)
    if size_bytes < 1024 and size_bytes != int(size_bytes):
        raise BadInput(f"'{printable(text)}' is not a whole number of bytes. Add K, M, G or T.")
    return int(size_bytes)


def show_size(size_bytes: int) -> str:
    if size_bytes < 1 << 14 and size_bytes % 512:
        return SIZE.show(size_bytes)
    for power, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size_bytes >= 1 << power:
            return f"{in_full(round(size_bytes / (1 << power), 4))} {unit}"
    return SIZE.show(size_bytes)


def parse_whole_number(text: str) -> int:
    return int(COUNT.read_exactly(text))


def parse_percent(text: str) -> int:
    return int(PERCENT.read_exactly(text))


def parse_request_rate(text: str) -> int:
    return round(IOPS.read_exactly(text))


def parse_pause(text: str) -> int:
    """In microseconds."""
    return round(PAUSE.read_exactly(text) * 1000)


def show_pause(pause_us: int) -> str:
    if pause_us >= 10**6:
        return DURATION.show(pause_us / 10**6)
    return PAUSE.show(pause_us / 1000)


def split_list(text: str) -> list[str]:
    """At commas, semicolons and spaces. A unit stays with its number: `4 KiB, 128 KiB`."""
    items: list[str] = []
    for part in re.split("[,;]", _DASH_OF_A_RANGE.sub("-", text)):
        for place, word in enumerate(part.split()):
            if place and word.lower().partition("-")[0] in SIZE.units:
                items[-1] += f" {word}"
            else:
                items.append(word)
    return items


def parse_depths(text: str) -> tuple[int, ...]:
    """A comma parts two depths here, so it cannot mark thousands."""
    items = split_list(re.sub("(?i)qd", " ", text))
    if not items:
        raise BadInput("No depth is listed. Write them as 1,2,4.")
    if any(re.fullmatch("0[0-9]{2}", item) for item in items[1:]):
        raise BadInput(
            f"'{printable(text)}' is ambiguous: commas and spaces part the depths, and do not mark "
            "thousands. Write them as 1,32,1024."
        )
    return _with_ranges(items, parse_whole_number)


def parse_sizes(text: str) -> tuple[int, ...]:
    """A comma between digits stays with them, as in 2,300 or 1,5M, where it can."""
    with contextlib.suppress(BadInput):
        if _ONE_SIZE_WITH_A_COMMA.fullmatch(text.strip()) or not re.search("[,;]", text):
            return (parse_size(text),)
    items = split_list(text)
    if not items:
        raise BadInput("No size is listed. Write them as 4K,16K or 4K-1M.")
    return _with_ranges(items, parse_size)


def parse_rates(text: str) -> tuple[int, ...]:
    """One rate may mark its thousands, as in 50,000. In a list, a comma parts two rates."""
    with contextlib.suppress(BadInput):
        if re.search(r"[, ]0[0-9]{2}\b", text) or not re.search(r"[,;]|\s[0-9]", text.strip()):
            return (parse_request_rate(text),)
    items = split_list(text)
    if not items:
        raise BadInput("No rate is listed. Write them as 10k,50k.")
    if re.search(r"\b[0-9]{1,3},[0-9]{3}\b", text):
        raise BadInput(
            f"'{printable(text)}' is ambiguous: a comma could part two rates or mark thousands. "
            "Write a list as 100;200 or 10k,50k, and one rate as 12500."
        )
    return _with_ranges(items, parse_request_rate)


def _with_ranges(items: list[str], parse: Callable[[str], int]) -> tuple[int, ...]:
    """A range doubles from its start, and always has its end: 1-6 is 1, 2, 4 and 6."""
    numbers = []
    for item in items:
        ends = _RANGE.fullmatch(item)
        if not ends:
            numbers.append(parse(item))
            continue
        number, last = map(parse, ends.groups())
        if not 0 < number <= last:
            raise BadInput(
                f"'{printable(item)}' is not a range: it must start above zero, and go upwards."
            )
        while number < last:
            numbers.append(number)
            number *= 2
        numbers.append(last)
    return tuple(numbers)
