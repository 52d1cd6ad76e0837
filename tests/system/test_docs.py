"""The manual's code is code that the tests run, and its links lead somewhere."""

import re

import pytest
from harness.processes import SOURCE

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


def squeezed(code):
    return " ".join(code.split())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    text = page.read_text()
    examples = [squeezed(path.read_text()) for path in SOURCE.glob("examples/*.*")]
    for block in re.findall(r"^```(?:c|cpp|fortran)\n(.*?)^```", text, re.S | re.M):
        assert any(squeezed(block) in example for example in examples), block
    prose = re.sub(r"^```.*?^```", "", text, flags=re.S | re.M)
    for link, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), anchor
