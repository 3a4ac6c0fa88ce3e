"""Puts a bundle together."""

import getpass
import re
import socket

from msgspec.structs import replace

from nvmetune.bundle import file
from nvmetune.bundle.capturing import capture
from nvmetune.host import Host
from nvmetune.measure.run_log import read_last_log
from nvmetune.present.report.privacy import anonymous_with_its_look
from nvmetune.results import library, store
from nvmetune.results.keys import Layout
from nvmetune.results.model import Result

#: A shorter name would match by chance.
_SHORTEST_NAME = 3


def make_bundle(host: Host, facts: dict[str, str]) -> bytes:
    bundle = file.Bundle(
        facts=facts, log=read_last_log(), capture=capture(host), result=_last_result()
    )
    content = file.encode(bundle)
    release = host.machine().kernel.release or ""
    return content.replace(release.encode(), _without_our_names(release).encode())


def _last_result() -> Result | None:
    """An imported one need not be of this machine, and has its owner's words."""
    for entry in library.entries():
        if entry.summary.problem:
            continue
        result = store.load(entry.path)
        if result.layout is not Layout.IMPORTED:
            return anonymous_with_its_look(replace(result, name="", note=""))
    return None


def _without_our_names(release: str) -> str:
    """Whoever builds a kernel can sign its version."""
    names = (getpass.getuser(), socket.gethostname().partition(".")[0])
    for name in names:
        if len(name) >= _SHORTEST_NAME and not name.isdecimal():
            release = re.sub(re.escape(name), "local", release, flags=re.IGNORECASE)
    return release
