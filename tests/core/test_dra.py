from tests.core.model import Model, by, figures
from tests.support.gpu_objects import claim, device, gfd, gpu_node, resource_slice
from tests.support.objects import GPU, deleted, node, pod


def cards(count, **more):
    return resource_slice("s", "a", [device(f"gpu-{each}") for each in range(count)], **more)


def ledger(found, **labels):
    return by(found, "gpus", "state", **labels)


def counted(name, memory, **attributes):
    use = [{"counterSet": "card", "counters": {"memory": {"value": memory}}}]
    return device(name, memory=memory, fields={"consumesCounters": use}, **attributes)


def partitionable(*devices):
    counters = [{"name": "card", "counters": {"memory": {"value": "80Gi"}}}]
    return resource_slice("s", "a", list(devices), sharedCounters=counters)


def test_a_claim_that_pods_share_counts_once_and_terminates_with_the_last():
    pods = [pod(name, node="a", namespace="ml") for name in "pq"]
    model = Model(node("a"), cards(2), claim("c", "a", "gpu-0", namespace="ml", pods="pq"), *pods)
    model.put(deleted(pods[0]))
    assert ledger(model.metrics(), resource="gpu.nvidia.com") == {"in_use": 1, "usable": 1}
    assert model.metrics().value("namespace_gpus", namespace="ml", kind="dra", sku="h100_sxm") == 1
    model.put(deleted(pods[1]))
    assert ledger(model.metrics()) == {"terminating": 1, "usable": 1}


def test_only_the_newest_generation_counts_until_it_goes():
    newer = resource_slice("t", "a", [device("gpu-0")], generation=2)
    model = Model(node("a"), cards(4), newer)
    assert model.metrics().value("gpus") == 1
    model.delete(newer)
    assert model.metrics().value("gpus") == 4


def test_a_card_offered_whole_and_in_partitions_is_one_card():
    offered = partitionable(
        counted("whole", "80Gi"),
        counted("left", "40Gi", type="mig", profile="3g.40gb"),
        counted("right", "40Gi", type="mig", profile="3g.40gb"),
    )
    assert ledger(figures(node("a"), offered)) == {"usable": 1}
    halves = claim("c", "a", "left", namespace="red"), claim("d", "a", "right", namespace="blue")
    found = figures(node("a"), offered, *halves)
    assert ledger(found) == {"in_use": 1}
    assert by(found, "namespace_gpus", "namespace") == {"red": 0.5, "blue": 0.5}


def test_a_partition_is_tied_to_its_card_by_uuid_too():
    devices = [
        device("gpu-0", uuid="u0"),
        device("gpu-1", uuid="u1"),
        device("mig", type="mig", profile="1g.10gb", uuid="m", parentUUID="u0"),
    ]
    found = figures(node("a"), resource_slice("s", "a", devices), claim("c", "a", "mig"))
    assert ledger(found) == {"in_use": 1, "usable": 1}


def test_overlapping_partitions_are_not_added_up():
    offered = partitionable(
        *(counted(f"half-{each}", "40Gi", type="mig", profile="3g.40gb") for each in range(2)),
        *(counted(f"quarter-{each}", "20Gi", type="mig", profile="2g.20gb") for each in range(4)),
    )
    assert by(figures(node("a"), offered), "gpus", "sku") == {"h100_sxm_mig_3g.40gb": 2}
    found = figures(node("a"), offered, claim("c", "a", "quarter-3"))
    assert ledger(found, sku="h100_sxm_mig_2g.20gb") == {"in_use": 1, "usable": 1}
    assert ledger(found, sku="h100_sxm_mig_3g.40gb") == {"usable": 1}


def test_cards_that_a_device_plugin_offers_too_count_once_and_either_can_take_them():
    found = figures(
        gpu_node("a", 4), cards(4), claim("c", "a", "gpu-0"), pod("p", {GPU: 2}, node="a")
    )
    assert ledger(found) == {"in_use": 3, "usable": 1}
    assert found.value("shape_capacity_gpus") == 4
    assert found.value("shape_available_gpus") == 1
    assert found.value("node_available", resource=GPU) == 2  # the scheduler's own view


def test_cards_beyond_the_device_plugin_are_dra_units():
    found = figures(node("a", {GPU: 2}, labels=gfd()), cards(8))
    assert by(found, "gpus", "kind") == {"card": 2, "dra": 6}
    assert by(found, "shape_capacity_gpus", "gpus_per_node") == {"8": 8}


def test_labelled_cards_are_advertised_through_dra():
    found = figures(node("a", {GPU: 0}, labels=gfd(count=2)), cards(2))
    assert ledger(found) == {"usable": 2}
    assert found.value("node_gpu_problem") is None


def test_tainted_devices_and_invalid_pools_are_unhealthy():
    tainted = device("bad", fields={"taints": [{"key": "xid", "effect": "NoSchedule"}]})
    found = figures(node("a"), resource_slice("s", "a", [tainted, device("good")]))
    assert ledger(found) == {"unhealthy": 1, "usable": 1}
    twice = resource_slice("s", "a", [device("same"), device("same"), device("other")])
    assert ledger(figures(node("a"), twice)) == {"unhealthy": 2}


def test_v1beta1_and_qualified_attribute_names():
    basic = {
        "attributes": {"gpu.nvidia.com/productName": {"string": "NVIDIA L4"}},
        "capacity": {"gpu.nvidia.com/memory": {"value": "23034Mi"}},
    }
    found = figures(node("a"), resource_slice("s", "a", [{"name": "gpu-0", "basic": basic}]))
    assert found.value("shape_capacity_gpus", sku="l4", vram_mib="23034") == 1


def test_other_drivers_and_empty_slices_are_no_gpus():
    found = figures(
        node("a"), cards(2, driver="compute-domain.nvidia.com"), resource_slice("t", "a", None)
    )
    assert found.value("gpus") is None
    assert found.value("invalid_objects") == 0


def test_devices_are_not_shown_as_free_while_claims_cannot_be_read():
    model = Model(node("a", labels=gfd(count=2)), cards(2), claim("c", "a", "gpu-0"))
    model.forget("ResourceClaim")
    assert model.metrics().value("gpus") is None
    assert model.metrics().value("node_gpu_problem") is None
    model.relist("ResourceClaim", [])
    assert ledger(model.metrics()) == {"usable": 2}


def test_devices_that_are_plainly_other_hardware_are_not_merged_with_the_plugins_cards():
    cards = [device(f"gpu-{number}") for number in range(4)]
    found = figures(
        gpu_node("a", 4, "NVIDIA-L4"), resource_slice("s", "a", cards), claim("c", "a", "gpu-0")
    )
    assert by(found, "gpus", "sku", state="usable") == {"l4": 4, "h100_sxm": 3}
    assert by(found, "namespace_gpus", "sku") == {"h100_sxm": 1}

    slices = [device(f"mig-{number}", type="mig", profile="1g.10gb") for number in range(7)]
    found = figures(gpu_node("a", 2), resource_slice("s", "a", slices), claim("c", "a", "mig-0"))
    assert by(found, "gpus", "kind", state="usable") == {"card": 2, "dra": 6}
    assert by(found, "gpus", "kind", state="in_use") == {"dra": 1}
