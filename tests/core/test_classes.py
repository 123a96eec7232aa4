"""GPU classes and storage classes."""

from tests.core.model import Model, by, figures
from tests.support.gpu_objects import gpu_class
from tests.support.objects import node, pod, segment, volume

A10 = "nvidia.com/GA102GL_A10"
TAINT = {"key": "team", "value": "ml", "effect": "NoSchedule"}


def storage(found):
    names = ("allocatable", "requested", "available", "clamped")
    return tuple(found.value(f"storage_{name}_bytes") for name in names)


def test_a_class_offers_ready_nodes_whose_taints_it_tolerates():
    found = figures(
        node("a", {A10: 2}),
        node("b", {A10: 8}, taints=[TAINT]),
        node("c", {A10: 4}, unschedulable=True),
        gpu_class("a10", A10, tolerations=[TAINT]),
    )
    names = ("allocatable", "available", "largest_available")
    assert [found.value(f"gpu_class_{name}") for name in names] == [10, 10, 8]


def test_one_class_holds_a_resource_and_the_next_takes_over():
    oldest = gpu_class("z", A10, "2025-01-01T00:00:00Z")
    model = Model(node("a", {A10: 2}), gpu_class("c", A10), gpu_class("b", A10), oldest)
    assert by(model.metrics(), "gpu_class_available", "class") == {"z": 2}
    assert by(model.metrics(), "gpu_class_info", "class", active="false") == {"b": 1, "c": 1}
    model.delete(oldest)
    assert by(model.metrics(), "gpu_class_available", "class") == {"b": 2}


def test_a_configured_class_comes_before_the_objects():
    found = figures(
        node("a", {A10: 2}), gpu_class("b", A10), gpuClasses=[{"name": "z", "resourceName": A10}]
    )
    assert by(found, "gpu_class_available", "class") == {"z": 2}


def test_available_volumes_are_not_requested():
    volumes = [volume(phase, "fast", "10", phase) for phase in ("Bound", "Released", "Available")]
    assert storage(figures(*volumes, storageClasses={"fast": 100})) == (100, 20, 80, 0)


def test_a_class_of_known_size_keeps_its_series_at_zero():
    assert storage(figures(storageClasses={"fast": 100})) == (100, 0, 100, 0)


def test_published_capacity_is_not_reduced_again_and_wins_over_the_config():
    pool = segment("s", "fast", "70", {})
    found = figures(pool, volume("v", "fast", "30"), storageClasses={"fast": 10})
    assert storage(found) == (100, 30, 70, 0)
    assert found.value("clamped_values") == 0


def test_segments_add_up_only_per_node():
    per_node = [
        segment("a", "local", "10", {"kubernetes.io/hostname": "a"}),
        segment("a-again", "local", "10", {"kubernetes.io/hostname": "a"}),
        segment("b", "local", "20", {"topology.topolvm.io/node": "b"}),
    ]
    zones = [
        segment(zone, "shared", free, {"topology.kubernetes.io/zone": zone})
        for zone, free in [("z1", "50"), ("z2", "60")]
    ]
    nodes = [
        node("a", labels={"kubernetes.io/hostname": "a", "topology.kubernetes.io/zone": "z1"}),
        node("b", labels={"topology.topolvm.io/node": "b", "topology.kubernetes.io/zone": "z2"}),
    ]
    found = figures(*nodes, *per_node, *zones, segment("nowhere", "shared", "99", None))
    assert by(found, "storage_available_bytes", "storage_class") == {"local": 30, "shared": 60}


def test_overselling_is_a_clamp_while_it_lasts():
    model = Model(storageClasses={"fast": 100})
    model.put(volume("v", "fast", "130"))
    assert storage(model.metrics()) == (100, 130, 0, 30)
    model.delete(volume("v", "fast", "130"))
    assert model.metrics().value("clamped_values") == 0
    assert by(model.metrics(), "clamps_total", "reason") == {"storage_oversold": 1}


def test_storage_is_unknown_while_volumes_cannot_be_read():
    model = Model(volume("v", "fast", "130"), storageClasses={"fast": 100})
    model.forget("PersistentVolume")
    assert storage(model.metrics()) == (None, None, None, None)
    assert model.metrics().value("clamped_values") == 0


def test_a_volume_of_unreadable_size_leaves_nothing_of_its_class_on_offer():
    found = figures(node("a"), volume("v", "ceph", "39TB"), storageClasses={"ceph": "40Ti"})
    assert found.value("storage_available_bytes") == 0
    assert found.value("invalid_objects") == 1


def test_a_segment_counts_while_its_topology_selects_a_node():
    key = "openebs.io/nodename"
    first, second = (node(f"ip-{n}.internal", labels={key: f"disk-host-{n}"}) for n in (1, 2))
    racks = segment("racks", "lvm", "7", {})
    racks["nodeTopology"] = {"matchExpressions": [{"key": "rack", "operator": "Exists"}]}
    model = Model(
        first,
        racks,
        segment("one", "lvm", "3", {key: "disk-host-1"}),
        segment("two", "lvm", "2", {key: "disk-host-2"}),
        volume("v", "lvm", "10"),
    )
    assert storage(model.metrics()) == (13, 10, 3, 0)
    model.put(second)
    assert storage(model.metrics()) == (15, 10, 5, 0)
    model.delete(first, second)
    assert storage(model.metrics()) == (10, 10, 0, 0)
    model.put(node("other", labels={"rack": "r1"}))
    assert storage(model.metrics()) == (17, 10, 7, 0)


def test_a_class_delivers_no_card_that_is_held_under_another_name():
    chips, cores = "aws.amazon.com/neuron", "aws.amazon.com/neuroncore"
    found = figures(
        node("a", {chips: 6, cores: 12}),
        pod("p", {chips: 2}, node="a"),
        pod("q", {cores: 3}, node="a"),
        gpuClasses=[
            {"name": "chip", "resourceName": chips},
            {"name": "core", "resourceName": cores},
        ],
    )
    assert by(found, "gpu_class_available", "class") == {"chip": 2, "core": 5}
    assert by(found, "gpu_class_allocatable", "class") == {"chip": 6, "core": 12}
