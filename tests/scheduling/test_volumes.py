"""The volume filters. Every node has room for four copies, by its cores."""

import pytest

from exporter.core.model.gaps import Gaps
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.core.simulation.bounds.copies.counting import count_copies
from exporter.core.simulation.bounds.rivalry import disturbed_by, taken_by
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios.changes import add_like
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.search import fill
from exporter.sources.kinds import KINDS
from exporter.sources.objects.pods import to_template
from tests.core.model import Model, parsed
from tests.scheduling.asking import HOST, ZONE, ask_check, ask_fit, deployment, quota
from tests.support.objects import deleted, node, pod, segment, volume
from tests.support.volume_objects import (
    CSI,
    NO_PROVISIONER,
    attachment,
    csi_driver,
    csi_node,
    ephemeral,
    mounts,
    storage_class,
    volume_at,
    volume_claim,
)

ZONES = {"a1": "a", "a2": "a", "b1": "b"}
NODES = [node(name, labels={HOST: name, ZONE: zone}) for name, zone in ZONES.items()]
LOCAL = storage_class("local", NO_PROVISIONER)
FAST = storage_class("fast")
NO_VOLUME = ("node(s) didn't find available persistent volumes to bind",)
ELSEWHERE = ("node(s) didn't match PersistentVolume's node affinity",)
IMMEDIATE = "pod has unbound immediate PersistentVolumeClaims"


def cluster(*objects):
    return Fork(Model(*NODES, *objects).inventory.report())


def prepared(fork, *volumes):
    item = parsed(pod("new", {"cpu": 2}, volumes=list(volumes)))[1]
    return PreparedPod(fork, to_template(item, Settings()))


def count(fork, *volumes):
    """The least and the most, which no unmodelled cause may put in doubt."""
    found = count_copies(fork, prepared(fork, *volumes))
    assert not found.unmodelled
    return found.at_least, found.at_most


def causes(fork, *volumes):
    return count_copies(fork, prepared(fork, *volumes)).unmodelled


def messages(fork, *volumes):
    return prepared(fork, *volumes).messages(fork)


def disks(key, *places, size="10Gi"):
    return [
        volume_at(f"{place}-{size}-{n}".lower(), "local", size, key, place)
        for n, place in enumerate(places)
    ]


def unsaved(claim):
    return {key: value for key, value in claim.items() if key != "status"}


def bound(name, **spec):
    return [volume(name, "fast", "1Gi", **spec), volume_claim(name, "fast", bound_to=name)]


def test_a_bound_claim_holds_its_pods_to_the_volumes_nodes():
    fork = cluster(
        volume_at("v", "fast", "1Gi", ZONE, "a", phase="Bound"),
        volume_claim("data", "fast", bound_to="v"),
    )
    assert count(fork, *mounts("data")) == (8, 8)
    assert messages(fork, *mounts("data")) == {"b1": ELSEWHERE}
    assert count_copies(fork, prepared(fork, *mounts("data"))).limited_nodes == {
        "cpu": 2,
        "volume": 1,
    }


@pytest.mark.parametrize(
    ("labels", "copies"),
    [
        ({ZONE: "b"}, 8),
        ({ZONE: "a__c"}, 12),
        ({"failure-domain.beta.kubernetes.io/zone": "b"}, 8),
        ({"topology.kubernetes.io/region": "r"}, 4),
    ],
)
def test_zone_labels_of_a_volume_bind_only_nodes_that_have_such_labels(labels, copies):
    labelled, claim = bound("data")
    labelled["metadata"]["labels"] = labels
    fork = cluster(labelled, claim, node("bare"))
    assert count(fork, *mounts("data")) == (copies, copies)
    assert set(messages(fork, *mounts("data")).values()) == {
        ("node(s) had no available volume zone",)
    }


@pytest.mark.parametrize(
    ("objects", "message", "detail"),
    [
        ([], 'persistentvolumeclaim "data" not found', ""),
        (
            [deleted(volume_claim("data", "fast"))],
            'persistentvolumeclaim "data" is being deleted',
            "",
        ),
        ([volume_claim("data", "fast", bound_to="v")], 'persistentvolume "v" not found', ""),
        ([volume_claim("data", "gone")], IMMEDIATE, 'storageclass "gone"'),
        ([unsaved(volume_claim("data", "gone"))], IMMEDIATE, 'storageclass "gone"'),
        ([unsaved(volume_claim("data", None))], IMMEDIATE, "no storage class"),
        ([volume_claim("data", "fast", volumeName="v")], IMMEDIATE, "default/data"),
        (
            [volume_claim("data", "now"), storage_class("now", waits=False)],
            IMMEDIATE,
            "default/data",
        ),
    ],
)
def test_a_claim_that_cannot_be_used_refuses_the_pod_by_name(objects, message, detail):
    fork = cluster(FAST, *objects)
    refusal = prepared(fork, *mounts("data")).refusal
    assert (refusal.reason, refusal.message) == ("volume", message)
    assert detail in refusal.detail


def test_where_a_new_immediate_volume_will_be_is_unknown():
    now = storage_class("now", waits=False, default=True)
    fork = cluster(now, unsaved(volume_claim("data", None)))
    assert causes(fork, *mounts("data")) == ("immediate volume",)
    assert causes(fork, ephemeral("scratch", "now")) == ("immediate volume",)


def test_the_newest_default_class_and_the_old_annotation_choose_the_class():
    def made(name, provisioner, year):
        built = storage_class(name, provisioner, default=True)
        built["metadata"]["creationTimestamp"] = f"{year}-01-01T00:00:00Z"
        return built

    note = {"volume.beta.kubernetes.io/storage-class": "local"}
    fork = cluster(
        made("fast", CSI, 2020),
        made("local", NO_PROVISIONER, 2021),
        volume_claim("data", "fast", annotations=note),
    )
    assert count(fork, ephemeral("scratch", None)) == (0, 0)
    assert count(fork, ephemeral("scratch", "fast")) == (12, 12)
    assert count(fork, *mounts("data")) == (0, 0)


def test_each_copy_takes_a_local_volume_whole():
    fork = cluster(LOCAL, *disks(HOST, "a1", "a1", "a2"), *disks(HOST, "a1", "b1", size="1Gi"))
    assert count(fork, ephemeral("d", "local", "5Gi")) == (3, 3)
    assert messages(fork, ephemeral("d", "local", "5Gi")) == {"b1": NO_VOLUME}
    # On a1 the small claim takes the small volume, and then a large one that leaves no other.
    assert count(fork, ephemeral("d", "local", "5Gi"), ephemeral("e", "local")) == (1, 1)


@pytest.mark.parametrize(
    "unsuitable",
    [
        {"phase": "Released"},
        {"claimRef": {"namespace": "default", "name": "other"}},
        {"volumeMode": "Block"},
        {"accessModes": ["ReadOnlyMany"]},
        {"volumeAttributesClassName": "gold"},
        {"labels": {"tier": "slow"}},
    ],
)
def test_a_volume_must_suit_the_claim(unsuitable):
    def made(name, **fields):
        return volume_at(name, "local", "1Gi", HOST, "a1", **{"labels": {"tier": "ssd"}} | fields)

    fork = cluster(LOCAL, made("good"), made("bad", **unsuitable), deleted(made("going")))
    assert count(fork, ephemeral("d", "local", selector={"matchLabels": {"tier": "ssd"}})) == (1, 1)


def test_volumes_that_a_zone_shares_are_counted_once():
    fork = cluster(LOCAL, *disks(ZONE, *"aaaaa", *"bbbbbb"))
    assert count(fork, ephemeral("d", "local")) == (5 + 4, 5 + 4)


def test_overlapping_volumes_give_a_range():
    # a1 can use up the zone's four small volumes, and leave its own two unused.
    fork = cluster(LOCAL, *disks(ZONE, *"aaaa", size="1Gi"), *disks(HOST, "a1", "a1"))
    least, most = count(fork, ephemeral("d", "local"))
    assert 0 < least <= 4
    assert most == 6


def test_provisioning_stays_within_the_allowed_topologies():
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
    fork = cluster(storage_class("local", allowedTopologies=allowed), *disks(HOST, "a1"))
    assert count(fork, ephemeral("d", "local")) == (1 + 4, 1 + 4)
    assert messages(fork, ephemeral("d", "local")) == {"a2": NO_VOLUME}


def test_storage_capacity_is_not_subtracted_so_only_what_it_holds_is_certain():
    objects = [
        FAST,
        segment("1", "fast", "25Gi", {HOST: "a1"}),
        segment("2", "fast", "1Ti", {HOST: "a2"}) | {"maximumVolumeSize": "9Gi"},
        segment("3", "fast", "1Ti", {HOST: "b1"}),
    ]
    claim = ephemeral("d", "fast", "10Gi")
    fork = cluster(csi_driver(), *objects)
    assert count(fork, claim) == (2 + 4, 4 + 4)
    assert messages(fork, claim) == {"a2": ("node(s) did not have enough free storage",)}
    assert count(cluster(csi_driver(capacity=False), *objects), claim) == (12, 12)


def test_the_first_pod_picks_the_place_of_a_shared_claim():
    static = cluster(LOCAL, volume_claim("data", "local"), *disks(ZONE, "a", "b"))
    assert count(static, *mounts("data")) == (4, 8)
    assert count(cluster(FAST, volume_claim("data", "fast")), *mounts("data")) == (4, 12)


def test_a_promised_volume_is_the_only_one_for_its_claim():
    promise = {"namespace": "default", "name": "data"}
    promised = volume_at("v", "local", "1Gi", HOST, "b1", claimRef=promise)
    fork = cluster(LOCAL, volume_claim("data", "local"), promised, *disks(ZONE, "a"))
    assert count(fork, *mounts("data")) == (4, 4)


def test_a_claim_that_is_being_provisioned_is_held_to_its_node():
    note = {"volume.kubernetes.io/selected-node": "a2"}
    fork = cluster(FAST, volume_claim("data", "fast", annotations=note))
    assert messages(fork, *mounts("data")) == {"a1": NO_VOLUME, "b1": NO_VOLUME}
    assert causes(fork, *mounts("data")) == ("volume being provisioned",)


def test_a_read_write_once_pod_claim_serves_one_pod_in_the_cluster():
    only = [
        volume("v", "fast", "1Gi"),
        volume_claim("data", "fast", bound_to="v", mode="ReadWriteOncePod"),
    ]
    assert count(cluster(*only), *mounts("data")) == (1, 1)
    fork = cluster(*only, pod("user", node="a1", volumes=mounts("data")))
    assert count(fork, *mounts("data")) == (0, 0)
    assert messages(fork, *mounts("data"))["b1"] == (
        "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode"
        " already in-use by another pod",
    )
    fork.remove("a1", ["default/user"])
    assert count(fork, *mounts("data")) == (1, 1)


@pytest.mark.parametrize(
    ("source", "held", "wanted", "copies"),
    [
        ("gcePersistentDisk", {"pdName": "d"}, {"pdName": "d"}, 2),
        ("gcePersistentDisk", {"pdName": "d"}, {"pdName": "e"}, 3),
        ("gcePersistentDisk", {"pdName": "d"}, {"pdName": "d", "readOnly": True}, 8),
        ("iscsi", {"iqn": "d", "readOnly": True}, {"iqn": "d", "readOnly": True}, 12),
        ("awsElasticBlockStore", {"volumeID": "d"}, {"volumeID": "d", "readOnly": True}, 2),
        ("rbd", {"monitors": ["x", "y"], "image": "i"}, {"monitors": ["y"], "image": "i"}, 2),
        ("cinder", {"volumeID": "d"}, {"volumeID": "d"}, 12),
    ],
)
def test_disks_that_a_pod_names_clash_on_a_node(source, held, wanted, copies):
    fork = cluster(pod("user", node="a1", volumes=[{"name": "d", source: held}]))
    assert count(fork, {"name": "d", source: wanted}) == (copies, copies)


def test_a_driver_can_keep_its_pods_off_the_nodes_that_lack_it():
    driver = csi_driver(capacity=False)
    installed = FAST, csi_node("a1", 9), csi_node("a2", 9, "other")
    assert count(cluster(*installed, driver), ephemeral("d", "fast")) == (12, 12)
    driver["spec"]["preventPodSchedulingIfMissing"] = True
    assert count(cluster(*installed, driver), ephemeral("d", "fast")) == (4, 4)


def test_attach_limits_count_distinct_volumes_and_leftover_attachments():
    fork = cluster(
        FAST,
        *bound("used"),
        *bound("other"),
        volume("left", "fast", "1Gi"),
        pod("first", node="a1", volumes=mounts("used")),
        pod("second", node="a1", volumes=mounts("used")),
        attachment("used", "a1"),
        attachment("left", "a1"),
        attachment("left", "a2"),
        csi_node("a1", 4),
        csi_node("a2", 1),
    )
    one, two = ephemeral("d", "fast"), ephemeral("e", "fast")
    assert count(fork, one) == (2 + 0 + 4,) * 2
    assert count(fork, one, two) == (1 + 0 + 4,) * 2
    assert count(fork, one, *mounts("used")) == (2 + 0 + 4,) * 2
    assert count(fork, one, *mounts("other")) == (1 + 0 + 4,) * 2
    assert count(fork, *mounts("other")) == (4 + 0 + 4,) * 2
    assert messages(fork, one) == {"a2": ("node(s) exceed max volume count",)}


def test_in_tree_disks_count_against_their_csi_driver():
    fork = cluster(
        storage_class("gp2", "kubernetes.io/aws-ebs"),
        pod("user", node="a1", volumes=[{"name": "d", "awsElasticBlockStore": {"volumeID": "d"}}]),
        *(csi_node(name, 2, "ebs.csi.aws.com") for name in ZONES),
    )
    assert count(fork, ephemeral("d", "gp2")) == (1 + 2 + 2,) * 2


def test_an_added_node_has_the_limits_but_not_the_volumes_of_its_model():
    fork = cluster(
        FAST,
        LOCAL,
        *disks(HOST, "a1"),
        volume("left", "fast", "1Gi"),
        attachment("left", "a1"),
        csi_node("a1", 2),
    )
    add_like(fork, "a1", 1)
    assert count(fork, ephemeral("d", "fast")) == (1 + 4 + 4 + 2,) * 2
    assert count(fork, ephemeral("d", "local")) == (1, 1)


@pytest.mark.parametrize(
    ("objects", "name", "before"),
    [
        ([LOCAL, *disks(HOST, "a1", "a1", "a1")], "local", 3),
        ([LOCAL, *disks(ZONE, *"aaa")], "local", 3),
        ([FAST, *(csi_node(name, 2) for name in ZONES)], "fast", 6),
    ],
)
def test_what_placed_pods_take_is_gone_from_their_fork_alone(objects, name, before):
    base = cluster(*objects)
    fork = base.fork()
    assert fill(fork, prepared(fork, ephemeral("d", name)), 2, ["a1"]).total() == 2
    assert count(fork, ephemeral("e", name, "2Gi")) == (before - 2, before - 2)
    assert count(base, ephemeral("e", name, "2Gi")) == (before, before)


def test_once_a_pod_has_bound_a_shared_claim_the_others_follow_it():
    fork = cluster(LOCAL, volume_claim("data", "local"), *disks(ZONE, "a", "b"))
    assert fill(fork, prepared(fork, *mounts("data")), 1, ["a1"]).total() == 1
    assert count(fork, *mounts("data")) == (7, 7)
    assert count(fork, ephemeral("d", "local")) == (1, 1)


def test_what_one_pod_can_cost_another():
    fork = cluster(
        FAST, LOCAL, csi_node("a1", 9), volume_claim("data", "fast"), *disks(ZONE, "a", "a")
    )
    one, two = (prepared(fork, *(ephemeral(n, "fast") for n in names)) for names in ("a", "ab"))
    assert taken_by(fork, one, two.template) == 2
    assert taken_by(fork, two, one.template) == 1
    assert not disturbed_by(fork, one, [two.template])
    sharing = prepared(fork, *mounts("data"))
    assert disturbed_by(fork, sharing, [sharing.template])
    one, two = (prepared(fork, *(ephemeral(n, "local") for n in names)) for names in ("a", "ab"))
    assert disturbed_by(fork, one, [two.template])
    assert not disturbed_by(fork, two, [one.template])


@pytest.mark.parametrize(
    ("kind", "marked"),
    [
        (Kind.VOLUME_CLAIMS, True),
        (Kind.PERSISTENT_VOLUMES, True),
        (Kind.CSI_NODES, True),
        (Kind.VOLUME_ATTACHMENTS, True),
        (Kind.STORAGE_CAPACITIES, False),
    ],
)
def test_an_unread_kind_marks_only_the_counts_that_need_it(kind, marked):
    model = Model(*NODES, *bound("data"), csi_node("a1", 5))
    model.store.forget(KINDS[kind]).commit()
    model.store.set_unread(frozenset({kind}))
    fork = Fork(model.inventory.report())
    assert set(causes(fork, *mounts("data"))) == ({f"unread {kind}"} if marked else set())
    assert count(fork) == (12, 12)


def test_a_dump_without_claims_cannot_say_that_one_is_missing():
    model = Model(*NODES)
    model.store.set_gaps(frozenset({Kind.VOLUME_CLAIMS}), frozenset(), Gaps())
    assert causes(Fork(model.inventory.report()), *mounts("data")) == (
        f"unread {Kind.VOLUME_CLAIMS}",
    )


def test_a_quota_charges_a_claim_without_a_class_to_the_default_one():
    key = "fast.storageclass.storage.k8s.io/requests.storage"
    objects = [*NODES, storage_class("fast", default=True), quota({key: "35Gi"}, {key: "10Gi"})]
    answer = ask_fit(objects, deployment("db", volumes=[ephemeral("d", None, "10Gi")]))
    assert answer.quota_replicas == 2


@pytest.mark.parametrize(("each", "verdict"), [(2, "yes"), (3, "no")])
def test_the_workloads_of_a_release_share_the_attach_limits(each, verdict):
    objects = [*NODES, FAST, csi_node("a1", 2), csi_node("a2", 2), csi_node("b1", 1)]
    release = [deployment(name, each, volumes=[ephemeral("d", "fast")]) for name in ("x", "y")]
    assert ask_check(objects, *release).verdict == verdict


@pytest.mark.parametrize(("each", "verdict"), [(2, "yes"), (3, "no")])
def test_the_workloads_of_a_release_share_the_local_volumes(each, verdict):
    objects = [*NODES, LOCAL, *disks(HOST, "a1", "a1", "a2", "a2", "b1")]
    release = [deployment(name, each, volumes=[ephemeral("d", "local")]) for name in ("x", "y")]
    assert ask_check(objects, *release).verdict == verdict


def test_one_replica_with_a_new_claim_has_no_first_pod_to_follow():
    def verdict(replicas):
        claim = unsaved(volume_claim("data", "fast"))
        database = deployment("db", replicas, volumes=mounts("data"))
        return ask_check([*NODES, FAST], claim, database, deployment("web", 16)).verdict

    assert (verdict(1), verdict(2)) == ("yes", "maybe")


@pytest.mark.parametrize(("limit", "verdict"), [(4, "yes"), (3, "maybe")])
def test_other_pods_can_take_the_last_slot_for_a_bound_volume(limit, verdict):
    objects = [
        *NODES,
        FAST,
        csi_node("b1", limit),
        volume_at("v", "fast", "1Gi", ZONE, "b", phase="Bound"),
        volume_claim("data", "fast", bound_to="v"),
    ]
    others = deployment("cache", 3, volumes=[ephemeral("d", "fast")])
    assert ask_check(objects, deployment("db", volumes=mounts("data")), others).verdict == verdict
