"""A scrape keeps much from the one before. Whatever has changed, it equals a first scrape."""

import os
from random import Random
from unittest.mock import patch

import pytest

from exporter.core.model.records import Kind
from exporter.core.simulation.autoscalers.scaler import Scaler
from exporter.core.simulation.bounds.copies.counting import count_copies
from exporter.core.simulation.scenarios import fit, scaled_fit
from tests.core.model import Model, by, settings_of
from tests.scheduling.asking import (
    HOST,
    RACK,
    ZONE,
    apart,
    beside,
    deployment,
    host,
    quota,
    running,
    spread,
    term,
)
from tests.support import dra_objects as dra
from tests.support import kueue
from tests.support import volume_objects as volumes
from tests.support.objects import GPU, container, deleted, segment
from tests.support.pools import (
    NODE_GROUP,
    POOL,
    TYPE,
    eks_name,
    node_claim,
    node_group,
    node_pool,
    requirement,
    status_map,
)

TRIALS = int(os.environ.get("SCRAPE_TRIALS", "3"))
STEPS = 40
NODES = [f"n{number}" for number in range(7)]
APPS = ("web", "db", "agent")
TAINT = {"key": "team", "effect": "NoSchedule"}
OF_TEAM = {"namespaceSelector": {"matchLabels": {"team": "a"}}}


def rules(random, app):
    def one(make, key, *args, **more):
        return make(random.choice([app, app, app, *APPS]), key, *args, **more)

    key, skew = random.choice([HOST, HOST, ZONE, ZONE, RACK]), random.randint(1, 2)
    policy = random.choice([{}, {}, {"minDomains": 3}, {"nodeTaintsPolicy": "Honor"}])
    spreads = {"topologySpreadConstraints": [one(spread, key, skew, **policy)]}
    return random.choice(
        [
            {},
            {"nodeSelector": {random.choice([POOL, NODE_GROUP]): "p"}},
            {"affinity": apart(one(term, key))},
            {"affinity": apart(one(term, HOST, **OF_TEAM))},
            {"affinity": beside(one(term, key))},
            spreads,
            spreads,
            spreads | {"affinity": apart(one(term, HOST))},
            {"topologySpreadConstraints": [one(spread, HOST, 2), one(spread, ZONE)]},
        ]
    )


def any_config(random):
    def profile(number):
        app = random.choice(APPS)
        requests = {"cpu": random.randint(1, 2)} | random.choice([{}, {}, {}, {GPU: 1}])
        own = {"name": f"p{number}", "namespace": "default", "labels": {"app": app}}
        return own | {"requests": requests} | rules(random, app)

    like = {"name": "like", "like": {"namespace": "default", "selector": "app=web"}}
    at_zero = {
        "maxNodes": 2,
        "node": {"allocatable": {"cpu": random.randint(3, 5), "memory": "9Gi"}},
    }
    return {
        "profiles": [*map(profile, range(6)), like],
        "pools": random.choice([{}, {"zero": at_zero}]),
        "nodeSeries": random.choice(["all", "all", "gpu"]),
    }


def created(item, random):
    """No two at once, as which is the newer would be left to chance."""
    moment = (
        f"2026-01-{random.randint(1, 28):02}T{random.randrange(24):02}:{random.randrange(60):02}"
    )
    item["metadata"]["creationTimestamp"] = moment + ":00Z"
    return item


def named(api_version, kind, name, labels=None, **fields):
    metadata = {"name": name, "labels": labels or {}}
    if kind not in ("Namespace", "PriorityClass", "CSINode"):
        metadata["namespace"] = "default"
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata} | fields


def any_node(random, name=None):
    cpu = random.choice([4, 4, 8])
    labels = {TYPE: f"m{cpu}"} | random.choice([{POOL: "p"}, {POOL: "q"}, {NODE_GROUP: "p"}, {}])
    labels |= random.choice([{}, {RACK: "1"}, {RACK: "2"}])
    state = random.choice(
        [*[{}] * 5, {"ready": False}, {"unschedulable": True}, {"taints": [TAINT]}]
    )
    zone, gpus = random.choice([*"aabbc", None]), random.choice([{}, {GPU: 2}])
    return created(host(name or random.choice(NODES), cpu, zone, gpus, labels, **state), random)


def any_pod(random):
    app, on = random.choice(["web", "db", "other"]), random.choice([*NODES, None])
    more = random.choice(
        [
            *[{}] * 4,
            {"priority": -5},
            {"namespace": "second"},
            {"requests": {GPU: 1}},
            {"affinity": apart(term("web", random.choice([HOST, HOST, ZONE])))},
            {"tolerations": [{"key": "team", "operator": "Exists"}]},
        ]
    )
    made = running(f"{app}-{random.randrange(4)}", on, random.choice([1, 1, 4]), **more)
    made["metadata"]["labels"]["pod-template-hash"] = "5d9c"
    made["spec"]["containers"] += random.choice([[], [], [], [container("proxy", {"cpu": 1})]])
    return created(made if random.random() < 0.9 else deleted(made), random)


def any_daemon_pod(random):
    on, more = random.choice(NODES), random.choice([{}, {}, {"affinity": apart(term("db", HOST))}])
    made = running(f"agent-{on}", on, random.randint(1, 2), app="agent", owner="DaemonSet", **more)
    return created(made, random)


def any_workload(random):
    name, kind = random.choice([("web", "Deployment"), ("agent", "DaemonSet")])
    made = deployment(name, cpu=random.randint(1, 2), kind=kind)
    made["metadata"]["namespace"] = "default"
    return made


def any_pool(random, name=None):
    zones = random.choice([[], [], [requirement(ZONE, "In", *random.sample("abcd", 2))]])
    return node_pool(
        name or random.choice("pq"),
        requirement(TYPE, "In", "m4", "m8"),
        *zones,
        held={"cpu": random.choice([8, 16, 40]), "nodes": 2},
        limits={"cpu": "40"},
        taints=random.choice([[], [], [], [], [TAINT]]),
    )


def any_claim(random):
    size = random.choice([None, *[{"cpu": 4, "memory": "32Gi", "pods": 110}] * 3])
    labels = {TYPE: "m4", ZONE: random.choice("ad")}
    return node_claim("claim", random.choice("pq"), size, labels, allocatable=size or {})


def any_status(random):
    group = node_group(eks_name("p"), 1, 4, random.choice([1, 1, 2, 4]))
    year = random.choice([2025, 2027, 2028, 2029])
    return status_map(group, time=f"{year}-01-01 00:00:00.0 +0000 UTC")


def any_policy(random):
    limit = {"type": "Container", "max": {"cpu": random.choice("19")}}
    limit["default"] = {"memory": random.choice(["1Gi", "20Gi"])}
    team = {"team": random.choice("ab")}
    level = {"pod-security.kubernetes.io/enforce": random.choice(["baseline", "restricted"])}
    return random.choice(
        [
            named("v1", "LimitRange", "sizes", spec={"limits": [limit]}),
            named("v1", "Namespace", "default", team | random.choice([{}, {}, level])),
            named("v1", "Namespace", "second", team),
            named("scheduling.k8s.io/v1", "PriorityClass", "usual", value=3, globalDefault=True),
            quota({"pods": "9"}, {"pods": str(random.randrange(9))}),
        ]
    )


CHANGES = (*[any_pod] * 5, *[any_node, any_daemon_pod, any_pool, any_policy] * 2)
CHANGES += (any_workload, any_claim, any_status)


# By the app of a pod that a profile is like.
CLAIMS = {
    "new": {"volumes": [volumes.ephemeral("data", "fast", "2Gi")]},
    "bound": {"volumes": volumes.mounts("data")},
    "device": dra.using("card"),
    "shared": dra.using(claims=["shared"]),
}


def config_with_claims(random):
    like = [{"name": a, "like": {"namespace": "default", "selector": f"app={a}"}} for a in CLAIMS]
    gpu = {"name": "gpu", "namespace": "default", "requests": {GPU: 1}}
    queued = gpu | {"name": "queued", "labels": {"kueue.x-k8s.io/queue-name": "team"}}
    return any_config(random) | {"profiles": [*like, gpu, queued]}


def objects_with_claims(random):
    """One of each, whose key is mostly the same from call to call."""
    on, zone, number = random.choice(NODES), random.choice("abd"), random.randint(1, 3)
    waiting = kueue.workload("job", "team", number)
    return [
        *(running(f"{app}-0", random.choice(NODES), **spec) for app, spec in CLAIMS.items()),
        volumes.storage_class("fast", random.choice([volumes.CSI] * 3 + [volumes.NO_PROVISIONER])),
        volumes.volume_at("disk", "fast", "5Gi", ZONE, zone, phase="Bound"),
        volumes.volume_at("spare", "fast", "5Gi", HOST, on),
        volumes.volume_claim("data", "fast", bound_to=random.choice(["disk", "disk", None])),
        volumes.csi_node(on, number),
        volumes.csi_driver(capacity=number == 1),
        volumes.attachment("disk", on),
        segment("room", "fast", f"{number}Gi", {ZONE: zone}),
        dra.device_class(dra.AMD, resource=random.choice([None, GPU])),
        dra.offered(on, dra.parts(number)),
        dra.claim_template("card", dra.ask(number)),
        random.choice([dra.new_claim("shared", dra.ask()), dra.held("shared", on, "d0", node=on)]),
        dra.taint_rule("broken", dra.taint("broken"), pool=on),
        kueue.flavor("any", {ZONE: zone}),
        *kueue.queue("team", kueue.group(any=3 * number)),
        random.choice([waiting, kueue.holding(waiting, "any")]),
    ]


def any_with_claims(random):
    return random.choice(objects_with_claims(random))


def key(item):
    return item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]


def also_node_by_node(fork, pod, within, like):
    grouped, plain = count_copies(fork, pod, within, like), count_copies(fork, pod, within)
    assert plain.at_least <= grouped.at_least <= grouped.at_most <= plain.at_most
    return grouped


def first_scrape(objects, config, unread):
    """With each single node that a pool would add."""
    model = Model(*objects, **config)
    model.inventory.set_unread(unread)
    with (
        patch.object(fit, "count_copies", also_node_by_node),
        patch.object(scaled_fit.ScaledFit, "_on_new", return_value=None),
    ):
        return model.metrics()


@pytest.mark.parametrize("with_claims", [False, True])
@pytest.mark.parametrize("seed", range(TRIALS))
def test_after_any_change_a_scrape_equals_a_first_one(seed, with_claims):
    random = Random(seed)
    start = [any_pool(random, "p"), *(any_node(random, name) for name in NODES)]
    new_config, changes = any_config, CHANGES
    kinds = [Kind.LIMIT_RANGES, Kind.NAMESPACES, Kind.RESOURCE_QUOTAS]
    if with_claims:
        start += objects_with_claims(random)
        new_config, changes = config_with_claims, CHANGES + (any_with_claims,) * 30
        kinds = [Kind.CSI_NODES, Kind.PERSISTENT_VOLUMES, Kind.RESOURCE_SLICES, Kind.CLUSTER_QUEUES]
    objects, config, unread = {key(e): e for e in start}, new_config(random), frozenset()
    model = Model(*start, **config)
    for step in range(STEPS):
        if (chance := random.random()) < 0.03:
            model.inventory.reconfigure(settings_of(config := new_config(random)))
        elif chance < 0.06:
            model.inventory.set_unread(unread := frozenset(random.sample(kinds, not unread)))
        elif chance < 0.25:
            model.delete(objects.pop(random.choice(list(objects))))
        else:
            item = random.choice(changes)(random)
            objects[key(item)] = item
            model.put(item)
        found = model.metrics()
        assert found.inventory() == first_scrape(objects.values(), config, unread).inventory(), step
        assert found.value("family_errors_total") == 0


def test_new_nodes_are_not_looked_for_again_while_pods_come_and_go():
    def pool(cores_held):
        held = {"cpu": cores_held, "nodes": 1}
        return node_pool("p", requirement(TYPE, "In", "m4"), held=held, limits={"cpu": "12"})

    def after_scale_up():
        return by(model.metrics(), "fit_replicas_after_scale_up", "profile")["web"]

    model = Model(pool(4), member("a"), profiles=[{"name": "web", "requests": {"cpu": 1}}])
    assert after_scale_up() == 12
    with patch.object(Scaler, "_find", side_effect=AssertionError):
        with patch.object(scaled_fit, "_of_pool", side_effect=AssertionError):
            model.put(running("db-0", "a", 3))
            assert after_scale_up() == 9
        model.put(pool(8))
        assert after_scale_up() == 5


def member(name, zone="a", cpu=4, **more):
    return host(name, cpu, zone, labels={POOL: "p", TYPE: "m4"}, **more)


def agent(cpu):
    return running("agent-a", "a", cpu, owner="DaemonSet")


def daemon_set(cpu, **more):
    made = deployment("agent", cpu=cpu, kind="DaemonSet", **more)
    return made | named("apps/v1", "DaemonSet", "agent")


def against_web(key):
    return running("db-0", "b", 0, affinity=apart(term("web", key)))


def spreading(app, key, **more):
    return {"topologySpreadConstraints": [spread(app, key, **more)]}


def written(year):
    return status_map(node_group(eks_name("p"), 1, 3), time=f"{year}-01-01 00:00:00.0 +0000 UTC")


def limit_range(memory):
    limit = {"type": "Container", "default": {"memory": memory}}
    return named("v1", "LimitRange", "sizes", spec={"limits": [limit]})


ONE_TYPE = requirement(TYPE, "In", "m4")
TWO_MORE = {"held": {"cpu": 4, "nodes": 1}, "limits": {"cpu": "12"}}
ANYWHERE = node_pool("p", ONE_TYPE, **TWO_MORE)
IN_A, IN_B = (node_pool("p", ONE_TYPE, requirement(ZONE, "In", z), **TWO_MORE) for z in "ab")
SIZE = {"cpu": 4, "memory": "32Gi", "pods": 110}
ARRIVING = node_claim("new", "p", SIZE, {TYPE: "m4"}, allocatable=SIZE)
IN_RACK_B = host("b", 0, "b", labels={RACK: "b"})
OF_A_GROUP = created(host("a", 4, "a", labels={NODE_GROUP: "p"}), Random(0))


@pytest.mark.parametrize(
    ("cluster", "own", "changes", "before", "after"),
    [
        pytest.param([ANYWHERE, member("a"), agent(1)], {}, [agent(3)], 9, 3, id="a daemon grows"),
        pytest.param(
            [ANYWHERE, ARRIVING, daemon_set(1)], {}, [daemon_set(3)], 9, 3, id="its template does"
        ),
        pytest.param(
            [ANYWHERE, member("a"), limit_range("1Gi")],
            {},
            [limit_range("16Gi")],
            12,
            6,
            id="a default grows",
        ),
        pytest.param(
            [ANYWHERE, member("a")],
            {"affinity": apart(term("web", ZONE))},
            [host("b", 0, "b")],
            1,
            2,
            id="a zone appears",
        ),
        pytest.param(
            [ANYWHERE, member("a"), host("b", 0, "b"), host("c", 0, "b")],
            {"affinity": apart(term("db", ZONE))},
            [running("db-0", "b", 0)],
            12,
            8,
            id="a pod closes a zone",
        ),
        pytest.param(
            [
                IN_B,
                member("a"),
                host("a2", 0, "a"),
                host("b", 0, "b"),
                host("c", 0, "c", taints=[TAINT]),
            ],
            spreading("web", ZONE, nodeTaintsPolicy="Honor"),
            [host("b", 0, "b", taints=[TAINT]), host("c", 0, "c")],
            9,
            2,
            id="another zone counts instead",
        ),
        pytest.param(
            [IN_A, member("a"), host("b", 2, "a")],
            spreading("web", HOST),
            [running("db-0", "b", 2)],
            11,
            3,
            id="a node fills",
        ),
        pytest.param(
            [IN_A, member("a"), host("b", 2, "a"), running("db-0", "b", 2)],
            spreading("web", HOST),
            [running("db-0", "b", 1)],
            3,
            7,
            id="it has room again",
        ),
        pytest.param(
            [IN_B, member("a"), host("b", 0, "b"), host("c", 0, "c"), running("db-0", "b", 0)],
            {"affinity": apart(term("db", ZONE))},
            [running("db-0", "c", 0)],
            4,
            12,
            id="it opens the pool's only zone",
        ),
        pytest.param(
            [IN_A, member("a"), running("db-0", "a", 0)],
            {"affinity": apart(term("db", HOST, **OF_TEAM))},
            [named("v1", "Namespace", "default", {"team": "a"})],
            12,
            8,
            id="a namespace's label closes a node",
        ),
        pytest.param(
            [ANYWHERE, ARRIVING, daemon_set(1, affinity=apart(term("web", HOST, **OF_TEAM)))],
            {},
            [named("v1", "Namespace", "default", {"team": "a"})],
            9,
            0,
            id="it closes only new nodes",
        ),
        pytest.param(
            [IN_B, member("a"), IN_RACK_B, host("c", 0, "b"), against_web(RACK)],
            {},
            [against_web(ZONE)],
            12,
            4,
            id="a rack is named as a zone",
        ),
        pytest.param([written(2027), OF_A_GROUP], {}, [written(2025)], 12, 4, id="a late status"),
    ],
)
def test_the_count_after_a_scale_up_follows(cluster, own, changes, before, after):
    profile = {"name": "web", "namespace": "default", "labels": {"app": "web"}}
    model = Model(*cluster, profiles=[profile | {"requests": {"cpu": 1}} | own])
    assert model.metrics().value("fit_replicas_after_scale_up") == before
    model.put(*changes)
    assert model.metrics().value("fit_replicas_after_scale_up") == after


def test_each_new_node_brings_a_pod_that_a_spread_counts():
    labels, rule = {"app": "agent"}, spreading("agent", ZONE, skew=3)
    profile = {"name": "p", "namespace": "default", "labels": labels, "requests": {"cpu": 1}} | rule
    cluster = [IN_B, member("a", "b"), agent(1), host("x", 4, "a"), host("y", 0, "a")]
    # Zone a takes 4, so b may have 7, and its three nodes' agents are 3 of those.
    assert Model(*cluster, profiles=[profile]).metrics().value("fit_replicas_after_scale_up") == 8


def with_two_devices(*more):
    """Four cores, of which the pod that the profile is like has one."""
    return Model(
        host("a"),
        dra.offered("a", dra.parts(2)),
        dra.claim_template("card", dra.ask()),
        running("device-0", "a", **CLAIMS["device"]),
        *more,
        profiles=[{"name": "p", "like": {"namespace": "default", "selector": "app=device"}}],
    )


def test_a_device_class_that_comes_while_another_kind_is_unread_counts():
    model = with_two_devices()
    model.inventory.set_unread(frozenset({Kind.DEVICE_TAINT_RULES}))
    assert model.metrics().value("fit_replicas") == 3
    model.put(dra.device_class(dra.AMD))
    assert model.metrics().value("fit_replicas") == 2


def test_devices_that_are_forgotten_after_a_time_unread_set_no_limit():
    model = with_two_devices(dra.device_class(dra.AMD))
    model.inventory.set_unread(frozenset({Kind.RESOURCE_SLICES}))
    assert model.metrics().value("fit_replicas") == 2
    model.forget("ResourceSlice")
    assert model.metrics().value("fit_replicas") == 3
