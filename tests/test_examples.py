"""Each `console` example in the README and the docs is what its command prints today.

`python -m tests.test_examples` writes them anew. The README's other commands that need no cluster
are run too, and the links between the pages are checked.
"""

import os
import re
import shlex
import subprocess

import pytest
import yaml

from exporter import __version__
from tests.support.exporter import ROOT, run
from tests.support.programs import program

README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"(?<=```console\n)\$ kube-inventory (.*)\n((?:.*\n)*?)(?=```)")
EXAMPLES = [match.groups() for page in PAGES for match in EXAMPLE.finditer(page.read_text())]


def printed(line):
    """The command runs in this process. A shell runs what follows a `|` or `;`."""
    command, rest = re.fullmatch(r"([^|;]*)(.*)", line).groups()
    assert "--demo" in command, "an example must run without a cluster"
    arguments = [ROOT / each if each.endswith(".yaml") else each for each in shlex.split(command)]
    done = run(*arguments, columns=100)
    assert done.stdout, done.stderr
    script = f"(cat; exit {done.returncode}) {rest}"
    return subprocess.run(
        script, shell=True, input=done.stdout, text=True, capture_output=True
    ).stdout


def test_every_console_block_is_an_example():
    assert len(EXAMPLES) == sum(page.read_text().count("```console") for page in PAGES) > 0


@pytest.mark.parametrize(("command", "output"), EXAMPLES, ids=[each for each, _ in EXAMPLES])
def test_example(command, output):
    def ageless(text):
        return re.sub(r" +(AGE|[0-9]+[smhd])  ", " AGE  ", text)

    assert output
    assert ageless(printed(command)) == ageless(output)


@pytest.mark.parametrize("command", re.findall("`kube-inventory (.*--demo.*)`", README.read_text()))
def test_a_command_in_the_readmes_table_succeeds(command):
    assert printed(f"{command}; echo $?").endswith("\n0\n")


def test_the_readme_installs_the_image_that_it_builds_and_that_release_passes_its_gate():
    text = README.read_text()
    [install] = re.findall(r"^helm install (.*)", text.replace("\\\n", ""), re.MULTILINE)
    environment = os.environ | {"REGISTRY": "registry.example"}
    rendered = subprocess.check_output(
        f"{program('helm')} template {install}", shell=True, cwd=ROOT, env=environment, text=True
    )
    objects = {each["kind"]: each for each in yaml.safe_load_all(rendered) if each}
    assert {"ServiceMonitor", "PrometheusRule"} < objects.keys()
    assert {objects[kind]["metadata"]["name"] for kind in ("Deployment", "Service")} == {
        "kube-inventory"
    }
    [container] = objects["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert container["image"] == f"registry.example/kube-inventory:{__version__}"
    assert set(re.findall(r'"\$REGISTRY/kube-inventory:(.*?)"', text)) == {__version__}

    [gate] = re.findall(r"^helm template .* \| kube-inventory (.*) &&", text, re.MULTILINE)
    done = run(*shlex.split(gate), "--demo", stdin=rendered)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)\)", README.read_text()))
    assert linked == {page.name for page in (ROOT / "docs").glob("*.md")}


if __name__ == "__main__":
    for page in PAGES:
        text = page.read_text()
        page.write_text(EXAMPLE.sub(lambda m: f"$ kube-inventory {m[1]}\n{printed(m[1])}", text))
