import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from exporter.sources.formats.reading import Text
from exporter.sources.formats.yaml_documents import load_document, only_document
from exporter.sources.formats.yaml_dumps import DumpLoader
from tests.files.reading import refusal, save


def load(text):
    return only_document(Text("f.yaml", text.encode())).value


@pytest.mark.parametrize(
    "typed", ["0.10000000000000000001", "1e3", "010", "0x10", "1_000", "no", "12:30", "2025-01-01"]
)
def test_a_scalar_is_the_text_that_was_typed(typed):
    assert load(f"a: {typed}") == {"a": typed}


def test_only_an_unquoted_null_is_none():
    found = load("[~, null, NULL, !!null '', 'null', '', !!str null, {a: }]")
    assert found == [None, None, None, None, "null", "", "null", {"a": None}]


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later_ones():
    text = "- &x {a: 1, b: 1}\n- &y {b: 2, c: 2}\n- {a: 3, <<: [*x, *y]}\n- {'<<': *x}"
    assert load(text)[2:] == [{"a": "3", "b": "1", "c": "2"}, {"<<": {"a": "1", "b": "1"}}]


@given(
    st.recursive(
        st.none() | st.text(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
        max_leaves=10,
    ),
    st.booleans(),
)
def test_what_pyyaml_writes_is_read_back(value, flow):
    twice = [value, value]  # makes it write an anchor
    assert load(yaml.safe_dump(twice, default_flow_style=flow)) == twice


def test_json_is_read_with_all_its_escapes():
    value = {"a": "\N{ROCKET} é/\t", "b": r"\ud83d\ude80", "c": "\\\N{ROCKET}"}
    assert load(json.dumps(value, indent="\t")) == value


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "---\n---\n"])
def test_an_empty_file_is_none(tmp_path, text):
    assert load_document(save(tmp_path / "f.yaml", text)).value is None


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a:\n  b: 1\n  b: 2\n", 3, "'b' is given twice"),
        ("a: 1\n---\nb: 2\n", 3, "second YAML document"),
        ("a:\n\tb: 1\n", 2, "indent with spaces"),
        ("```yaml\na: 1\n```\n", 1, "Markdown fence"),
        ("a:\xa01\nb: 2\n", 2, "no-break space"),
        ("// note\na: 1\n", 2, "not //"),
        ("a: 1\nb: 'open\nc: 2\n", 4, "from line 2"),
        ("a: 1\nb: \x07\n", 2, "control characters"),
        ("a: 1\nb: *hunter2\n", 2, "no anchor"),
        ("a: &a [*a]\n", 1, "no anchor"),
        ("a: {{ .Values.a }}\n", 1, "render it first"),
        ("<<: text\n", 1, "a mapping or list of mappings for merging"),
    ],
)
def test_an_error_names_the_file_and_line_and_no_value(text, line, cause):
    message = refusal(load, text)
    assert message.startswith(f"f.yaml, line {line}: ")
    assert cause in message
    assert "hunter2" not in message


def test_a_missing_file_is_named_on_one_line(tmp_path):
    assert "no\\nsuch" in refusal(load_document, tmp_path / "no\nsuch")


@pytest.mark.parametrize(
    "item",
    [
        "{a: ~, b: 'null', c: !!null '', d: !!str null, ~: 1, e: [[], {}, 010]}",
        "{a: &x {b: 1, c: 1}, d: {c: 2, <<: *x}, e: {<<: [{b: 3}, *x], f: 4}, g: {'<<': *x}}",
        "{a: &x 1, b: &x [2], c: *x, &k d: 3, e: {*k : 4}}",
    ],
)
def test_a_dump_is_read_as_any_other_document(item):
    [dump] = DumpLoader(Text("f.yaml", f"items:\n- {item}".encode())).documents()
    assert [json.loads(bytes(each)) for each in dump.value["items"]] == [load(item)]
