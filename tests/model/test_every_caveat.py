import ast

from nvmetune.results import import_caveats  # noqa: F401
from nvmetune.results.caveats import KINDS
from tests.model.surroundings import measuring_modules
from tests.support.private_bus import CHECKOUT

#: The tests that make nvmetune produce caveats. Others only hand it results that have some.
PRODUCING = (
    "tests/model/test_caveats.py",
    "tests/model/test_commits.py",
    "tests/model/test_like_with_like.py",
    "tests/model/test_paging.py",
    "tests/model/test_why.py",
    "tests/unit/test_job_files.py",
    "tests/model/test_real_loads.py",
    "tests/unit/test_job_file_writes.py",
    "tests/unit/test_null_device.py",
    "tests/unit/test_warm_ups.py",
    "tests/unit/test_watching.py",
    "tests/model/test_whole_drives.py",
    "tests/unit/test_foreseen.py",
    "tests/unit/test_busy_ends.py",
    "tests/unit/test_importing.py",
    "tests/unit/test_importing_disk_marks.py",
    "tests/unit/test_importing_spdk.py",
)


def ids_named_in(path):
    """As `"no-drive"`, or as `caveats.NO_DRIVE`."""
    for node in ast.walk(ast.parse((CHECKOUT / path).read_text())):
        if isinstance(node, ast.Constant):
            yield node.value
        elif isinstance(node, ast.Attribute) and node.attr.isupper():
            yield node.attr.lower().replace("_", "-")


def test_each_declared_caveat_is_named_where_caveats_are_produced():
    measuring_modules()  # A backend may declare its own.

    named = {each for path in PRODUCING for each in ids_named_in(path)}

    assert set(KINDS) - named == set()
