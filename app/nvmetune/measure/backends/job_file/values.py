"""The values of a job file: variables, keywords, sums, sizes and times, read as fio reads them."""

import ast
import operator
import os
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from nvmetune.measure.backends.job_file import allowed
from nvmetune.units import MIB

_LONGEST_VALUE = 1000
_LONGEST_SUM = 100
_LARGEST_NUMBER = 1 << 62
_VARIABLE = re.compile(r"\$\{([^}]*)\}")
_PLAIN = re.compile(r"[\w.,:%/-]+", re.ASCII)
_PATTERN = re.compile(r'(?:"[\w .,:%/+*=!?()-]*"|[\w%-])+', re.ASCII)
_SIZE = re.compile(r"0x([0-9a-f]{1,15})|([0-9]{1,18})(?:([kmgtp])(ib|b|i)?|b)?", re.I | re.ASCII)
_SIZE_WITH_UNIT = re.compile(r"\b([0-9]{1,18})([kmgtp])(ib|b|i)?\b", re.I | re.ASCII)
_TIME = re.compile(r"([0-9]{1,15})(us|usec|ms|msec|s|m|h|d)?", re.I | re.ASCII)
_US_IN = {"us": 1, "ms": 1000, "s": 10**6, "m": 60 * 10**6, "h": 3600 * 10**6, "d": 86_400 * 10**6}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}


class UnusableValue(Exception):
    """Its words follow the option and a colon."""


def variables_in(text: str) -> list[str]:
    return _VARIABLE.findall(text)


def with_known_variables(text: str) -> str:
    """For a name, which only tells one file or job from another."""
    return _VARIABLE.sub(lambda found: os.environ.get(found[1], found[0]), text)


def worked_out(option: str, text: str) -> str:
    """What fio gets: a plain value, in which it finds nothing more to expand."""
    text = _VARIABLE.sub(_variable, text).strip()
    if len(text) > _LONGEST_VALUE:
        raise UnusableValue(f"a value may have {_LONGEST_VALUE:,} characters")
    if option in allowed.PATTERNS:
        if not _PATTERN.fullmatch(text):
            raise UnusableValue('give a number, or plain "text"; a pattern from a file is refused')
        return text
    text, keywords = re.subn(r"\$(pagesize|mb_memory|ncpus)", _keyword, text)
    if text.startswith("("):
        text = _sum_in_brackets(text, is_time=option in allowed.TIMES)
    elif keywords and re.search(r"[-+*/]", text):
        text = str(_evaluated(text, divides_whole=True))
    text = re.sub(r"\s*([,:])\s*", r"\1", text)
    if option in allowed.SWITCHES:
        if not re.fullmatch(r"[01]", text):
            raise UnusableValue("give 0 or 1")
    elif not _PLAIN.fullmatch(text):
        if re.search(r"[+*^]", text):
            raise UnusableValue("put the sum in brackets, or fio reads only its first number")
        raise UnusableValue("give a plain value, with no blanks or quotes")
    return text


def _variable(found: re.Match[str]) -> str:
    if not (value := os.environ.get(found[1])):
        raise UnusableValue("that variable is not set, or is empty")
    return value


def _keyword(found: re.Match[str]) -> str:
    page_bytes = os.sysconf("SC_PAGESIZE")
    values = {
        "pagesize": page_bytes,
        "mb_memory": os.sysconf("SC_PHYS_PAGES") * page_bytes // MIB,
        "ncpus": os.sysconf("SC_NPROCESSORS_ONLN"),
    }
    return str(values[found[1]])


def _sum_in_brackets(text: str, is_time: bool) -> str:
    def times_its_unit(found: re.Match[str]) -> str:
        unit = f"1{found[2]}"
        return f"({found[1]}*{time_us(unit, 1) if is_time else size_bytes(unit)})"

    in_numbers, units = re.subn(r"([0-9.]+) *([A-Za-z]+)", times_its_unit, text)
    if is_time and not units:
        raise UnusableValue("give a time in a sum its unit, as in (2*60s)")
    number = _evaluated(in_numbers, divides_whole=False)
    return f"{number}us" if is_time else str(number)


def _evaluated(text: str, divides_whole: bool) -> int:
    """fio leaves a sum without brackets to `bc`, which drops what remains of each division."""

    def value_of(node: ast.expr) -> Fraction:
        if isinstance(node, ast.Constant) and type(node.value) in (int, float):
            return Fraction(str(node.value))
        if not isinstance(node, ast.BinOp) or type(node.op) not in _OPERATORS:
            raise ValueError
        right = value_of(node.right)
        if isinstance(node.op, ast.Pow) and right not in range(64):
            raise ValueError
        value = Fraction(_OPERATORS[type(node.op)](value_of(node.left), right))
        if max(abs(value.numerator), value.denominator) > _LARGEST_NUMBER:
            raise ValueError
        return Fraction(int(value)) if divides_whole else value

    try:
        if len(text) > _LONGEST_SUM or not re.fullmatch(r"[0-9.+*/%^() \t-]+", text):
            raise ValueError
        return int(value_of(ast.parse(text.replace("^", "**"), mode="eval").body))
    except (SyntaxError, ValueError, ArithmeticError):
        raise UnusableValue("that sum cannot be worked out") from None


def size_bytes(text: str) -> int:
    """By default fio has the units the other way round: 4k is 4096, and 4kib is 4000."""
    if not (found := _SIZE.fullmatch(text)):
        raise UnusableValue("give a whole number, with a unit such as k, m or g")
    if found[1]:
        return int(found[1], 16)
    return _in_bytes(found[2], found[3] or " ", is_decimal=(found[4] or "").lower() == "ib")


def from_standard_units(text: str) -> str:
    """Under `kb_base=1000`, 4k is 4000 and 4kib is 4096."""

    def in_bytes(found: re.Match[str]) -> str:
        return str(_in_bytes(found[1], found[2], is_decimal=(found[3] or "").lower() != "ib"))

    return _SIZE_WITH_UNIT.sub(in_bytes, text)


def _in_bytes(digits: str, prefix: str, is_decimal: bool) -> int:
    base = 1000 if is_decimal else 1024
    return int(int(digits) * base ** " kmgtp".index(prefix.lower()))


def size_text(number: int) -> str:
    for unit, shift in (("g", 30), ("m", 20), ("k", 10)):
        if number and number % (1 << shift) == 0:
            return f"{number >> shift}{unit}"
    return str(number)


def time_us(text: str, bare_us: int) -> int:
    """`bare_us` is the unit of a number that has none."""
    if not (found := _TIME.fullmatch(text)):
        raise UnusableValue("give a whole number, with one of the units us, ms, s, m, h and d")
    return int(found[1]) * (_US_IN[found[2].lower()[:2]] if found[2] else bare_us)
