"""A user's own study, as its TOML file or the wizard's form gives it."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import msgspec

from nvmetune.errors import BadInput
from nvmetune.files import StoredFile, read_user_text
from nvmetune.measure.options import check_workload, parse_workload
from nvmetune.quantities import (
    DURATION,
    IOPS,
    parse_depths,
    parse_rates,
    parse_request_rate,
    parse_sizes,
    parse_whole_number,
    show_size,
    split_list,
)
from nvmetune.results.limits import parse_limit, show_limits
from nvmetune.units import some_of
from nvmetune_core.errors import printable
from nvmetune_core.fio.arrivals import Arrivals
from nvmetune_core.fio.engines import ENGINES
from nvmetune_core.fio.stream import DEEPEST_QUEUE, HIGHEST_RATE_IOPS, MOST_JOBS

FORMAT = 1
MOST_POINTS = 1000
_LARGEST_BYTES = 250_000
_MOST_KEY_PARTS = 16
#: Python's parser takes quadratic time and memory over such a key.
_LONG_DOTTED_KEY = re.compile(
    r"""(?:^|[\[{,])[ \t]*(?:(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*\.[ \t]*)"""
    f"{{{_MOST_KEY_PARTS}}}",
    re.MULTILINE,
)
_PLACE_OF_ERROR = re.compile(r"\(at line ([0-9]+), column ([0-9]+)\)")
#: By Unicode category.
_PLAIN_FORMS = {
    "Pi": 'type a plain " in its place',
    "Pf": 'type a plain " in its place',
    "Ps": 'type a plain " or [ in its place',
    "Zs": "type a plain space in its place",
    "Cf": "it is invisible, so type the line again",
}
Depth = Annotated[int, msgspec.Meta(ge=1, le=DEEPEST_QUEUE)]
Jobs = Annotated[int, msgspec.Meta(ge=1, le=MOST_JOBS)]
Rate = Annotated[int, msgspec.Meta(ge=1, le=HIGHEST_RATE_IOPS)]
Item = TypeVar("Item")


class Matrix(msgspec.Struct, forbid_unknown_fields=True):
    """Every combination of its lists is a point. One value stands for a list of one."""

    format: int = FORMAT
    title: str = ""
    seconds: Annotated[float, msgspec.Meta(ge=0.01)] | None = None
    repeats: Annotated[int, msgspec.Meta(ge=1)] | None = None
    workloads: list[str] | str = []
    block_sizes: list[str | int] | str | int = []
    depths: list[Depth] | Depth = []
    jobs: list[Jobs] | Jobs = []
    engines: list[str] | str = []
    rates: list[Rate] | Rate = []
    arrivals: Arrivals = Arrivals.EVEN
    limits: list[str] | str = []

    @property
    def block_bytes(self) -> list[int]:
        sizes = self.block_sizes if isinstance(self.block_sizes, list) else [self.block_sizes]
        return list(dict.fromkeys(each for size in sizes for each in parse_sizes(str(size))))

    def as_read(self) -> str:
        sizes = some_of([show_size(size) for size in self.block_bytes])
        rates = some_of([IOPS.show(rate) for rate in listed(self.rates)])
        return "; ".join(filter(None, [sizes, rates, show_limits(listed(self.limits))]))

    def check(self) -> None:
        for name in listed(self.workloads):
            check_workload(name)
        for name in listed(self.engines):
            if name not in ENGINES:
                raise BadInput(
                    f"There is no engine '{printable(name)}'. Choose from {', '.join(ENGINES)}."
                )
        if self.arrivals is Arrivals.RANDOM and not self.rates:
            raise BadInput("Arrivals are those of an offered rate. List rates too.")
        if 0 in self.block_bytes:
            raise BadInput("A block size must be 512 or more.")
        for limit in listed(self.limits):
            parse_limit(limit)


def listed(value: list[Item] | Item) -> list[Item]:
    return list(dict.fromkeys(value)) if isinstance(value, list) else [value]


def matrix_of(fields: Mapping[str, object], source: str) -> Matrix:
    keys = Matrix.__struct_fields__
    if unknown := [key for key in fields if key not in keys]:
        raise BadInput(
            f"{source}: there is no key '{printable(unknown[0])}'. The keys are {', '.join(keys)}."
        )
    try:
        read = {key: _read_value(key, value) for key, value in fields.items()}
        matrix = msgspec.convert(read, Matrix, strict=False)
        matrix.check()
    except (msgspec.ValidationError, BadInput) as error:
        raise BadInput(f"{source}: {printable(str(error), 400).rstrip('.')}.") from None
    return matrix


def _read_value(key: str, value: object) -> object:
    """A quantity in quotes is read as on the command line."""
    if isinstance(value, list) and len(value) > MOST_POINTS:
        noun = "limits" if key == "limits" else "points"
        raise BadInput(f"{key} makes {len(value):,} {noun}, and the most is {MOST_POINTS:,}.")
    try:
        if key in ("depths", "jobs"):
            return _whole_numbers(value)
        if key == "rates":
            return _rates(value)
        if key == "workloads" and isinstance(value, list):
            return [parse_workload(each) if isinstance(each, str) else each for each in value]
        if not isinstance(value, str):
            return value
        if key == "arrivals":
            return _arrivals(value)
        if key == "block_sizes" and value.strip():
            return [value] if len(parse_sizes(value)) == 1 else split_list(value)
        if key == "seconds":
            return DURATION.read(value)
        if key == "repeats":
            return parse_whole_number(value)
    except BadInput as error:
        raise BadInput(f"{key}: {error}") from None
    if key in ("workloads", "block_sizes", "engines"):
        return _read_value(key, split_list(value))
    return value


def _rates(value: object) -> object:
    if isinstance(value, str):
        return list(parse_rates(value)) if value.strip() else []
    if isinstance(value, list):
        return [parse_request_rate(each) if isinstance(each, str) else each for each in value]
    return value


def _arrivals(text: str) -> str:
    name = text.strip().lower()
    if name not in list(Arrivals):
        raise BadInput(f"'{printable(text)}' is neither {' nor '.join(Arrivals)}.")
    return name


def _whole_numbers(value: object) -> object:
    if isinstance(value, str):
        return list(parse_depths(value))
    if isinstance(value, list) and any(isinstance(item, str) for item in value):
        return list(parse_depths(",".join(map(str, value))))
    return value


def _decode_toml(text: str, type: type[Any]) -> Any:
    if _LONG_DOTTED_KEY.search(text):
        raise ValueError(f"a key has over {_MOST_KEY_PARTS} parts")
    try:
        return msgspec.toml.decode(text, type=type)
    except msgspec.DecodeError as error:
        raise ValueError(_typography_behind(error, text) or str(error)) from None


def _typography_behind(error: Exception, text: str) -> str | None:
    """A word processor or a web page swaps quotes and spaces for ones that look the same."""
    place = _PLACE_OF_ERROR.search(str(error))
    lines = text.split("\n")
    number = int(place[1]) if place else len(lines)
    start = int(place[2]) - 1 if place else 0
    line = lines[number - 1]
    for character in line[start:] + line[:start]:
        if not character.isascii() and unicodedata.category(character) in _PLAIN_FORMS:
            name = unicodedata.name(character).lower()
            advice = _PLAIN_FORMS[unicodedata.category(character)]
            return f"line {number} has a {name}, U+{ord(character):04X}: {advice}"
    return None


def load_matrix(path: str) -> Matrix:
    file = StoredFile(
        path,
        dict,
        title="a study in TOML",
        newest_format=FORMAT,
        limit_bytes=_LARGEST_BYTES,
        decode=_decode_toml,
        fetch=read_user_text,
    )
    fields = file.read()
    if not fields:
        raise BadInput(f"{path} is empty. A study needs a line such as: depths = [1, 32]")
    return matrix_of(fields, path)
