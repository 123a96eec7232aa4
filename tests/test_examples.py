"""Each `console` example in the README and the docs is what its command prints today.

`python -m tests.test_examples` writes them anew. Links between the pages are checked too.
"""

import re
import shlex

import pytest

from tests.support.exporter import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"(?<=```console\n)\$ kube-inventory (.*)\n((?:.*\n)*?)(?=```)")
EXAMPLES = [match.groups() for page in PAGES for match in EXAMPLE.finditer(page.read_text())]


def printed(command):
    assert "--demo" in command, "an example must run without a cluster"
    arguments = [ROOT / each if each.endswith(".yaml") else each for each in shlex.split(command)]
    done = run(*arguments, columns=100)
    assert done.stdout, done.stderr
    return done.stdout


def test_every_console_block_is_an_example():
    assert len(EXAMPLES) == sum(page.read_text().count("```console") for page in PAGES) > 0


@pytest.mark.parametrize(("command", "output"), EXAMPLES, ids=[each for each, _ in EXAMPLES])
def test_example(command, output):
    def ageless(text):
        return re.sub(r" +(AGE|[0-9]+[smhd])  ", " AGE  ", text)

    assert ageless(printed(command)) == ageless(output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


if __name__ == "__main__":
    for page in PAGES:
        text = page.read_text()
        page.write_text(EXAMPLE.sub(lambda m: f"$ kube-inventory {m[1]}\n{printed(m[1])}", text))
