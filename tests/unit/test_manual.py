"""The manual's generated pages are current, and its links lead somewhere."""

import re
import subprocess
import sys

import pytest

from tests.support.private_bus import CHECKOUT


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", ["causes", "options"])
def test_a_generated_page_is_current(name):
    script = CHECKOUT / f"packaging/{name}_page.py"

    page = subprocess.check_output([sys.executable, script], text=True)

    assert page == (CHECKOUT / f"docs/{name}.md").read_text(), "Run `make docs`."


def test_every_link_between_pages_leads_to_its_heading():
    broken = []
    for page in (*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            linked = page.parent / name if name else page
            if not linked.exists() or (anchor and anchor not in anchors_of(linked)):
                broken.append(f"{page.name}: {name}#{anchor}")

    assert broken == []
