import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exporter.core.model.records import Kind
from exporter.sources.formats.json_stream import JsonStream
from tests.files.reading import read, refusal, save
from tests.support.objects import listing, node, pod

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@pytest.fixture(autouse=True, scope="module")
def small_pages():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("exporter.sources.formats.reading.CHUNK", 50)
        patch.setattr("exporter.sources.formats.json_stream.PAGE_BYTES", 20)
        patch.setattr("exporter.sources.files.dump_syntax._HAND_WRITTEN_BYTES", 100)
        yield


def pages(text, size):
    data = text.encode()
    chunks = (data[at : at + size] for at in range(0, len(data), size))
    return [(json.loads(bytes(raw)), before) for raw, before in JsonStream("f", chunks).pages()]


@given(st.lists(VALUES, max_size=6), VALUES, st.integers(1, 40), st.sampled_from([None, 2]))
def test_pages_hold_every_item_once_wherever_chunks_end(items, last, size, indent):
    found = pages(json.dumps({"first": 1, "items": items, "last": last}, indent=indent), size)
    assert [item for page, _ in found for item in page["items"]] == items
    assert all(page["items"] == items[before:][: len(page["items"])] for page, before in found)
    assert found[-1][0] | {"items": []} == {"first": 1, "items": [], "last": last}
    assert [item for page, _ in pages(json.dumps(items), size) for item in page] == items


def test_a_list_cut_anywhere_is_cut_short():
    text = json.dumps({"a": -1.5e-30, "items": [{"b": "\N{ROCKET}\n"}, True, None] * 2, "c": []})
    for length in range(1, len(text)):
        message = refusal(pages, text[:length], 3)
        assert "cut short" in message, text[:length]


def test_items_without_a_kind_wait_for_that_of_their_list(tmp_path):
    items = [{"metadata": {"name": f"volume-{n}"}} for n in range(9)]
    volumes = {"apiVersion": "v1", "items": items, "kind": "PersistentVolumeList"}
    found = read(save(tmp_path / "f", json.dumps(volumes) + json.dumps([node("a"), pod("p")])))
    assert len(found.kinds[Kind.PERSISTENT_VOLUMES]) == 9
    assert found.notices == []


def test_a_fault_on_a_later_page_has_its_place_in_the_file(tmp_path):
    pods = [*(pod(f"p{n}") for n in range(6)), {"kind": "Pod"}]
    path = save(tmp_path / "f", json.dumps(node("a")) + json.dumps(listing(pods)))
    assert "document 2, item 7: this Pod has no" in refusal(read, path)
    path = save(tmp_path / "f", '{"items": [\n' + '{"kind": "Event"},\n' * 300 + "{oops}\n]}")
    assert "line 302: not valid JSON" in refusal(read, path)
