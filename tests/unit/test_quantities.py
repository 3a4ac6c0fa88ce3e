"""Values as people type them: each is read as meant, or refused with its cause."""

import contextlib
from decimal import Decimal

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from nvmetune import quantities
from nvmetune.errors import BadInput
from nvmetune.quantities import (
    COUNT,
    DURATION,
    IOPS,
    LATENCY,
    MB_S,
    MIB_S,
    SIZE,
    parse_depths,
    parse_size,
)
from nvmetune.results.limits import parse_limit
from nvmetune.results.ratings import parse_rated, show_rated
from nvmetune.studies.study_file import load_matrix

NO_BREAK = "\N{NO-BREAK SPACE}"
NARROW = "\N{NARROW NO-BREAK SPACE}"
#: The mark between thousands, and that before a fraction.
CUSTOMS = [("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), (NARROW, ","), ("'", ".")]
UNITS = [
    (IOPS, "", 1),
    (IOPS, "K IOPS", 1000),
    (MB_S, "MB/s", 1),
    (MIB_S, "MiB/s", 1),
    (LATENCY, "µs", 1),
    (LATENCY, "ms", 1000),
    (DURATION, "min", 60),
    (SIZE, "KiB", 1024),
]
seeded = settings(max_examples=500, database=None, deadline=None)


@pytest.mark.parametrize(
    ("dimension", "text", "value"),
    [
        (IOPS, "50K", 50_000),
        (IOPS, "50,000", 50_000),
        (IOPS, "1,000K", 1e6),
        (IOPS, "1,4M", 1.4e6),
        (IOPS, "1.250M", 1.25e6),
        (IOPS, "1.400.000", 1.4e6),
        (IOPS, "10,00,000 IOPS", 1e6),
        (IOPS, "1.4 million IOPS", 1.4e6),
        (IOPS, "5e5", 500_000),
        (MB_S, f"7{NO_BREAK}000 MB/s", 7000),
        (MB_S, "7.4 GB/s", 7400),
        (MB_S, "7.450 GB/s", 7450),
        (MB_S, "7,450 GB/s", 7450),
        (MB_S, "7,450 Mo/s", 7450),
        (MIB_S, "1 GiB/s", 1024),
        (MB_S, "1000 MiB/s", 1048.576),
        (LATENCY, "500us", 500),
        (LATENCY, "500 \N{GREEK SMALL LETTER MU}s", 500),
        (LATENCY, "1.5 ms", 1500),
        (LATENCY, "85.125", 85.125),
        (LATENCY, "2k", 2000),
        (DURATION, "90s", 90),
        (DURATION, "1,5", 1.5),
        (DURATION, "0.250", 0.25),
        (DURATION, ".5", 0.5),
        (DURATION, "10 min", 600),
        (DURATION, "2H", 7200),
        (SIZE, "1.125G", 9 << 27),
        (SIZE, "1 GB", 1 << 30),
        (SIZE, "4,096", 4096),
        (COUNT, "1,000", 1000),
    ],
)
def test_a_quantity_is_read_as_it_was_meant(dimension, text, value):
    assert dimension.read(text) == value


@pytest.mark.parametrize(
    ("dimension", "text", "words"),
    [
        (IOPS, "500.000", "ambiguous.* Write 500000 or 500\\."),
        (IOPS, "1.200K", "ambiguous.* Write 1200K or 1.2K"),
        (MB_S, "7.452", "ambiguous.* Write 7452 or 7.4520"),
        (LATENCY, "1.500 us", "ambiguous"),
        (SIZE, "1.024M", "ambiguous"),
        (MB_S, "7000,6500", "not grouped as one number's"),
        (MB_S, "7 4", "not grouped"),
        (MB_S, "1.2.3", "not grouped"),
        (MB_S, "32 Gb/s", "counts bits"),
        (MB_S, "1M IOPS", "'M IOPS' is not one of its units"),
        (LATENCY, "5m", "'m' is not one of its units"),
        (DURATION, "-5", "below zero"),
        (DURATION, "inf", "does not start with a number"),
        (DURATION, "10²", "not one of its units"),
        (SIZE, "9e99", "too large"),
        (COUNT, "2.5", "has a fraction"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(dimension, text, words):
    with pytest.raises(BadInput, match=words):
        dimension.read(text)


def test_a_size_without_a_unit_has_no_fraction():
    with pytest.raises(BadInput, match="Add K, M, G or T"):
        parse_size("1.5")


@seed(14)
@seeded
@given(
    whole=st.integers(0, 999_999),
    fraction=st.text("0123456789", max_size=2),
    custom=st.sampled_from(CUSTOMS),
    unit=st.sampled_from(UNITS),
    gap=st.sampled_from(["", " ", NO_BREAK]),
)
def test_no_custom_of_writing_numbers_is_misread(whole, fraction, custom, unit, gap):
    thousands, point = custom
    dimension, name, factor = unit
    digits = f"{whole:,}".replace(",", thousands)
    if fraction:
        digits += point + fraction
    text = digits + gap + name
    is_dotted_once = thousands == "." and whole >= 1000 and not fraction

    if is_dotted_once and dimension.has_fine_fractions and whole % 10 and whole % 512:
        assert dimension.read_exactly(text) == Decimal(digits) * factor
    elif is_dotted_once:
        with pytest.raises(BadInput, match="ambiguous"):
            dimension.read(text)
    else:
        assert dimension.read_exactly(text) == Decimal(f"{whole}.{fraction}0") * factor


@seed(14)
@seeded
@given(st.lists(st.sampled_from([*"0157.,;/ =e-kM'", "read", "write", "IOPS", "GB/s", "at", "ms"])))
def test_any_text_is_read_or_refused_and_a_ratings_echo_reads_the_same(pieces):
    text = "".join(pieces)
    for parse in (parse_size, parse_depths, lambda text: parse_limit(f"read.iops >= {text}")):
        with contextlib.suppress(BadInput):
            parse(text)
    try:
        rated = parse_rated(text)
    except BadInput:
        return
    if all(figure.is_integer() for figure in rated.values()):
        assert parse_rated(show_rated(rated)) == rated


@pytest.mark.parametrize(
    ("text", "rated"),
    [
        ("7000", {"read": 7000}),
        ("7 000 MB/s", {"read": 7000}),
        ("7000/6500", {"read": 7000, "write": 6500}),
        ("Up to 7.4/6.9 GB/s*", {"read": 7400, "write": 6900}),
        ("7,450 MB/s / 6,900 MB/s", {"read": 7450, "write": 6900}),
        ("7,450MB/s read, 6,900MB/s write", {"read": 7450, "write": 6900}),
        ("Read: 7450 Write: 6900", {"read": 7450, "write": 6900}),
        ("Sequential Read/Write: 7,450/6,900 MB/s", {"read": 7450, "write": 6900}),
        ("1,400K/1,550K IOPS", {"randread": 1.4e6, "randwrite": 1.55e6}),
        ("Random write up to 1,000K IOPS", {"randwrite": 1e6}),
        ("randread=1,4M", {"randread": 1.4e6}),
        ("read=7000,randread=1M", {"read": 7000, "randread": 1e6}),
        (
            "read=7,450 MB/s,randread=1.2M IOPS;write=7k",
            {"read": 7450, "write": 7000, "randread": 1.2e6},
        ),
    ],
)
def test_rated_figures_are_read_as_boxes_print_them(text, rated):
    assert parse_rated(text) == rated


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("7.000", "ambiguous"),
        ("7.4", "would be 7.4 MB/s.* 7.4 GB/s"),
        ("7000M", "would be 7,000,000,000 MB/s"),
        ("randread=800", "would be 800 IOPS"),
        ("read=1M IOPS", "For read, .* is not a transfer rate"),
        ("randread=80 MB/s", "is not a number of requests"),
        ("read=7000,read=6000", "two figures for read"),
        ("7000/6500/6000", "not one figure for each name"),
        ("speed=1", "not a rated figure"),
        ("read=", "not a rated figure"),
        ("7" * 1001, "limit of 1,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_rating_that_no_box_has_is_refused(text, words):
    with pytest.raises(BadInput, match=words):
        parse_rated(text)


@pytest.mark.parametrize(
    ("text", "as_read"),
    [
        ("read.iops >= 200k at 4K random read, QD 32", "read.iops >= 200,000"),
        ("Read.IOPS≥50 000 IOPS AT QD 1", "read.iops >= 50,000"),
        ("write.p99.9_us <= 1,5 ms", "write.p99.9_us <= 1,500"),
        ("read.mb_s >= 7.4 GB/s", "read.mb_s >= 7,400"),
        ("read.mib_s >= 2 GiB/s", "read.mib_s >= 2,048"),
    ],
)
def test_a_limit_is_echoed_in_its_figures_own_unit(text, as_read):
    assert parse_limit(text).text == as_read


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("read.iops >= 500.000", "ambiguous"),
        ("read.iops >= 500us", "not a number of requests"),
        ("read.iops > 5", "needs >= or <="),
        ("read.iops >= 1" + " " * 50_000 + "!", "over 5,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_an_unclear_limit_is_refused(text, words):
    with pytest.raises(BadInput, match=words):
        parse_limit(text)


def test_depths_are_parted_by_commas_which_then_mark_no_thousands():
    assert (
        parse_depths("1,128") == parse_depths("QD1; QD 128") == parse_depths("1 128,") == (1, 128)
    )
    with pytest.raises(BadInput, match="ambiguous"):
        parse_depths("32, 1,024")


def test_a_unit_stays_with_its_number_in_a_list():
    assert quantities.split_list("4 KiB, 128K 1 M") == ["4 KiB", "128K", "1 M"]


def test_a_study_file_takes_quantities_as_the_flags_do(tmp_path):
    (tmp_path / "s.toml").write_text(
        'seconds = "2 min"\nrepeats = "3"\ndepths = "1, 32"\nblock_sizes = "4 KiB, 1M"\n'
    )

    matrix = load_matrix(str(tmp_path / "s.toml"))

    assert (matrix.seconds, matrix.repeats, matrix.depths) == (120, 3, [1, 32])
    assert matrix.block_bytes == [4096, 1 << 20]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("depths = [1]\ntitle = “Mine”\n", "line 2 has a left double quotation mark, U\\+201C"),
        ('title = "Mine”\n', "line 1 has a right double quotation mark"),
        (f"depths ={NO_BREAK}[1]\n", "line 1 has a no-break space, U\\+00A0"),
        ("\N{ZERO WIDTH SPACE}depths = [1]\n", "zero width space"),
        ('seconds = "1.500"', "seconds: '1.500' is ambiguous"),
        ("a." * 40_000 + "a = 1", "a key has over 16 parts"),
        ("x = {" + '"a" . ' * 20_000 + "a = 1}", "a key has over 16 parts"),
        ("depths = " + "[" * 100_000, "not a study in TOML"),
        ("#" * 250_001, "over the limit of 250 kB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_study_files_fault_is_named(tmp_path, text, words):
    (tmp_path / "s.toml").write_text(text)

    with pytest.raises(BadInput, match=words):
        load_matrix(str(tmp_path / "s.toml"))


@pytest.mark.parametrize(
    ("text", "depths"),
    [
        ("1-32", (1, 2, 4, 8, 16, 32)),
        ("QD1 – QD4, 6", (1, 2, 4, 6)),
        ("1 - 6", (1, 2, 4, 6)),
        ("3-3", (3,)),
    ],
)
def test_a_range_of_depths_doubles_and_has_its_end(text, depths):
    assert quantities.parse_depths(text) == depths


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("4k,16k", (4096, 16384)),
        ("512,4096", (512, 4096)),
        ("512,4k", (512, 4096)),
        ("4 KiB - 16 KiB; 1M", (4096, 8192, 16384, 1 << 20)),
        ("2,300", (2300,)),
        ("0,25M", (1 << 18,)),
        ("4 096", (4096,)),
    ],
)
def test_sizes_are_listed_and_one_size_keeps_its_comma(text, sizes):
    assert quantities.parse_sizes(text) == sizes


@pytest.mark.parametrize("text", ["32-1", "0-8", "1-", "1-2-4", "-4"])
def test_a_range_that_is_none_is_refused(text):
    with pytest.raises(BadInput):
        quantities.parse_depths(text)
