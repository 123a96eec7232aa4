"""What holds for every watched kind."""

import json
from dataclasses import replace

import msgspec
import pytest
from msgspec import inspect

from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.sources.kinds import KINDS, source_of
from exporter.sources.objects import wire
from tests.files.reading import read, save
from tests.files.test_snapshot import snapshot_of
from tests.support.objects import node


def filled(shape, depth=0):
    """JSON with a value in every field that is decoded."""
    match shape:
        case inspect.StructType() if depth < 20:
            fields = (each for each in shape.fields if each.name != "unreadable")
            return {each.encode_name: filled(each.type, depth + 1) for each in fields}
        case inspect.UnionType():
            return filled(shape.types[0], depth)
        case inspect.Metadata():
            return filled(shape.type, depth)
        case inspect.VarTupleType() | inspect.ListType():
            return [filled(shape.item_type, depth)]
        case inspect.DictType():
            return {"cpu": filled(shape.value_type, depth)}
    plain = {inspect.StrType: "1", inspect.IntType: 2, inspect.BoolType: True}
    return plain.get(type(shape))


@pytest.mark.parametrize("source", KINDS.values(), ids=list(KINDS))
def test_a_snapshot_gives_the_same_record(tmp_path, source):
    item = filled(inspect.type_info(source.shape))
    item |= {"apiVersion": source.api_versions[-1], "kind": source.object_kind}
    namespace, name = source.only or ("team", "full")
    item["metadata"] |= {"namespace": namespace, "name": name}
    if source.switch == "workloads":  # one that is being deleted has no record
        del item["metadata"]["deletionTimestamp"]
    dump = save(tmp_path / "dump", [node("a"), item])

    def record(path):
        key = f"{namespace}/{name}" if source.namespaced else name
        return source.to_record(read(path).kinds[source.kind][key], Settings())

    assert record(dump) is not None
    assert record(save(tmp_path / "snapshot", snapshot_of(dump))) == record(dump)


def test_a_conversion_is_given_no_metadata_that_a_snapshot_would_drop():
    marks = {"labels": {"a": "b"}, "annotations": {"c": "d"}}
    metadata = {"name": "n", "ownerReferences": [{"name": "o", "controller": True}]} | marks
    plain = replace(KINDS[Kind.CSI_DRIVERS], convert=lambda item, settings: item.metadata)
    item = plain.parser.object(json.dumps({"metadata": metadata}).encode())
    assert plain.to_record(item, Settings()) == wire.Metadata("n")
    keeping = replace(plain, labels=True, owners=True, annotations=lambda key: key == "c")
    assert msgspec.to_builtins(keeping.to_record(item, Settings()))["labels"] == {"a": "b"}
    assert (
        keeping.to_record(item, Settings()) == keeping.in_snapshot(item).metadata == item.metadata
    )


def test_a_kind_is_found_by_its_group_and_name():
    for source in KINDS.values():
        for version in source.api_versions:
            assert source_of(version, source.object_kind) is source
        assert source_of("example.com/v1", source.object_kind) is None
