"""What the API server cannot be asked: admission with kinds that we lack, or that conflict."""

import json

import pytest

from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.sources.files.manifests import read_release


def admitted(*others, unread=(), absent=(), **spec):
    pod = {"kind": "Pod", "spec": {"containers": [{"name": "app"}], **spec}}
    release = read_release(json.dumps([pod, *others]).encode(), "team", Settings())
    [pod_set] = release.workloads[0].pod_sets
    return pod_set.admit(lambda kind: release.records.get(kind, {}), unread, absent)


def limit_range(name, applies_to="Container", **limit):
    limits = [{"type": applies_to, **limit}]
    return {"kind": "LimitRange", "metadata": {"name": name}, "spec": {"limits": limits}}


@pytest.mark.parametrize("gap", ["unread", "absent"])
@pytest.mark.parametrize(
    ("key", "kind"),
    [("priorityClassName", Kind.PRIORITY_CLASSES), ("runtimeClassName", Kind.RUNTIME_CLASSES)],
)
def test_a_class_of_a_kind_that_we_lack_marks_the_count(gap, key, kind):
    found = admitted(**{gap: {kind}, key: "special"})
    assert (found.rejection, found.constraints.unmodelled) == ("", (f"unread {kind}",))
    assert "'special' not found" in admitted(**{key: "special"}).rejection


def test_kinds_that_a_dump_lacks_are_empty_and_unread_limit_ranges_are_not():
    found = admitted(absent=set(Kind), priority=7)
    assert (found.rejection, found.priority, found.constraints.unmodelled) == ("", 7, ())
    marks = admitted(unread=set(Kind)).constraints.unmodelled
    assert marks == ("unread limitranges", "unread namespaces")


def test_of_conflicting_defaults_the_least_counts_and_is_marked():
    ranges = [limit_range(str(cpu), defaultRequest={"cpu": cpu}) for cpu in (2, 1, 3)]
    found = admitted(*ranges)
    assert (found.requests["cpu"], found.constraints.unmodelled) == (1, ("several LimitRanges",))
    own = admitted(*ranges, containers=[{"resources": {"requests": {"cpu": 5}}}])
    assert (own.requests["cpu"], own.constraints.unmodelled) == (5, ())
