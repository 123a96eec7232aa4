"""Each alert under `promtool test rules`: when it fires, what it says, and when it keeps quiet."""

from typing import NamedTuple

import pytest
import yaml

from deploy.render import CHART
from tests.deploy.promtool import PREFIX, check, ever_fired, firing, held, replica, series

ALERTS = yaml.safe_load((CHART / "values.yaml").read_text())["alerts"]

GPU = {"node": "n1", "resource": "nvidia.com/gpu"}
SHAPE = {"vendor": "nvidia", "sku": "l4", "gpus_per_node": "4", "vram_mib": "23034"}


def clamp(reason, resource="nvidia.com/gpu", unit="integer"):
    return series("node_clamped", node="n1", resource=resource, unit=unit, reason=reason)


OVERCOMMITTED = clamp("overcommitted")
UNHEALTHY = series("node_gpus", **GPU, state="unhealthy")
UNADVERTISED = series("node_gpus", **GPU, state="unadvertised")
NOT_ADVERTISED = 'node_gpu_problem{node="n1",problem="not_advertised"}'
NOTHING_ALLOCATABLE = 'node_gpu_problem{node="n1",problem="nothing_allocatable"}'
UNSERVED = 'gpu_request_unserved_pods{resource="nvidia.com/gpu"}'
GROUP = 'gpu_group_clamped_gpus{node="n1",group="g",mode="time-slicing"}'
CLAMPS, CLAMPED = 'clamps_total{reason="overcommitted"}', 'clamped_values{reason="overcommitted"}'
SHAPE_NODES, SHAPE_GPUS = series("shape_nodes", **SHAPE), series("shape_capacity_gpus", **SHAPE)
FIT, WANTED = 'fit_replicas{profile="llm"}', 'fit_wanted_replicas{profile="llm"}'
PREEMPTING = 'fit_replicas_after_preemption{profile="llm"}'
QUOTA = 'fit_quota_replicas{profile="llm"}'
LIKE = 'fit_like_matched{profile="copy"}'
NOT_READY = series("node_not_ready_gpus", **GPU)
RELOADED, LEFT_OUT = "config_last_reload_successful{}", "family_errors_total{}"
CLAIMED = 'storage_requested_bytes{storage_class="ceph"}'
SIZE = 'storage_allocatable_bytes{storage_class="ceph"}'
HEARD = 'watch_last_success_timestamp_seconds{kind="pods"}'
INVALID = 'invalid_objects{kind="pods"}'
FORBIDDEN = 'forbidden{kind="resourceclaims"}'
DOWN = 'loss_down_workloads{label="zone",value="x"}'
CORDONED = 'node_info{node="n1",state="cordoned"}'
UNPLACED = 'queue_unplaced_workloads{queue="ml"}'
WITH_ROOM = 'queued_with_room_timestamp_seconds{queue="ml",resource="nvidia.com/gpu"}'
GONE = held((30, 1), (91, None))
UNSYNCED = {'synced{kind="nodes"}': 0, 'synced{kind="pods"}': 0}
STALE = {'stale{kind="pods"}': 1, HEARD: 0}


def failing_card(down, up, minutes=120):
    """A card under a pod that is down, and then up, for so many minutes by turns."""
    cycles = range(1, minutes // (down + up) + 2)

    def by_turns(while_up):
        return held(*[(down, 1), (up, while_up)] * len(cycles))

    return {
        CLAMPS: held(*((down + up, cycle) for cycle in cycles)),
        CLAMPED: by_turns(0),
        OVERCOMMITTED: by_turns(None),
        UNHEALTHY: by_turns(0),
    }


def waiting(reason, namespace="ml", created=0, pods=1):
    """`created` is in seconds from the start of the test."""
    labels = {"namespace": namespace, "reason": reason}
    return {
        series("pending_pods", **labels): pods,
        series("pending_oldest_timestamp_seconds", **labels): created,
    }


def queued(reason, workloads=1, queue="ml"):
    return {series("queued_workloads", queue=queue, reason=reason): workloads}


def unbacked(amount, resource="nvidia.com/gpu"):
    return {series("flavor_unbacked", flavor="h100", resource=resource): amount}


def zone_lost(value="x", **fates):
    return {series("loss_pods", label="zone", value=value, fate=f): n for f, n in fates.items()}


def racks(**verdicts):
    return {series("loss_domains", label="rack", verdict=v): n for v, n in verdicts.items()}


def budgets(**causes):
    return {series("drain_blocking_budgets", namespace="db", cause=c): n for c, n in causes.items()}


def pool(state, capacity, limit=32, resource="nvidia.com/gpu", gpus=True, least=0):
    line = {"pool": "h100", "resource": resource, "unit": "integer"}
    return {
        series("pool_info", pool="h100", state=state): 1,
        series("pool_capacity", **line): capacity,
        series("pool_limit", **line): limit,
        series("pool_min_nodes", pool="h100"): least,
    } | ({series("pool_gpu_info", pool="h100", resource="nvidia.com/gpu"): 1} if gpus else {})


def waiting_for_pool(reason, created=0):
    labels = {"namespace": "ml", "reason": reason, "resource": "nvidia.com/gpu", "pool": "h100"}
    pods = created.replace("0+0x", "1+0x") if isinstance(created, str) else 1
    return waiting(reason, created=created, pods=pods) | {
        series("pending_shortage_oldest_timestamp_seconds", **labels): created,
        series("pending_gpus", reason=reason, resource="nvidia.com/gpu"): pods,
    }


OVER = series("pool_clamped", pool="h100", resource="nvidia.com/gpu", unit="integer")
BACKOFF = series("pool_info", pool="h100", state="backoff")
SCALED = 'fit_replicas_after_scale_up{profile="llm"}'


class Case(NamedTuple):
    fires_on: dict
    minute: int  # the first at which it fires
    labels: dict
    summary: str
    quiet_on: list[dict]


CASES = {
    "NegativeQuantity": Case(
        {clamp("negative_capacity"): 1, clamp("negative_allocatable"): 1},
        5,
        GPU,
        "nvidia.com/gpu on node n1 is reported as -1 and counted as 0",
        [{clamp("negative_capacity"): held((4, 1), (117, None))}],
    ),
    "GpuAllocatableAboveCapacity": Case(
        {clamp("allocatable_above_capacity"): 2},
        10,
        GPU,
        "Node n1 offers 2 more nvidia.com/gpu than its capacity",
        [{clamp("allocatable_above_capacity"): held((9, 2), (112, None))}],
    ),
    "NodeOvercommitted": Case(
        {clamp("overcommitted", "memory", "byte"): 3 * 2**29},
        15,
        {"node": "n1", "resource": "memory", "unit": "byte"},
        "Pods on node n1 request 1.5GiB more memory than it can allocate",
        [
            {OVERCOMMITTED: held((14, 1), (2, None), (14, 1), (91, None))},
            {OVERCOMMITTED: 1, 'node_info{node="n1",state="draining"}': 1},
        ],
    ),
    "GpuUnhealthy": Case(
        {UNHEALTHY: 8, NOTHING_ALLOCATABLE: 1},
        20,
        GPU,
        "Node n1 has 8 unhealthy nvidia.com/gpu",
        [{UNHEALTHY: 0}, {UNHEALTHY: held((19, 1), (102, 0))}, {UNHEALTHY: 8, CORDONED: 1}],
    ),
    "GpuNotAdvertised": Case(
        {UNADVERTISED: 8, NOT_ADVERTISED: 1},
        25,
        GPU,
        "Node n1 is labelled with 8 nvidia.com/gpu that it does not offer",
        [{UNADVERTISED: held((24, 8), (97, 0))}, {UNADVERTISED: 8, CORDONED: 1}],
    ),
    "GpuNodeNotReady": Case(
        {NOT_READY: 2, NOT_READY.replace("/gpu", "/mig-1g.10gb"): 7},
        25,
        {"node": "n1"},
        "Node n1 has GPUs and is not ready, though it is neither cordoned nor draining",
        [{NOT_READY: held((24, 8), (97, None))}, {'node_info{node="n1",state="not_ready"}': 1}],
    ),
    "GpuRequestUnserved": Case(
        {UNSERVED: 3},
        30,
        {"resource": "nvidia.com/gpu"},
        "No node offers nvidia.com/gpu, which 3 pending pod(s) ask for",
        [{UNSERVED: held((29, 3), (92, None))}],
    ),
    "GpuGroupOversubscribed": Case(
        {GROUP: 0.25},
        15,
        {"node": "n1", "group": "g"},
        "Shared GPU g on node n1 is oversubscribed by 25%",
        [{GROUP: 0}],
    ),
    "GpuPoolOverLimit": Case(
        pool("at_limit", 40) | {OVER: 8},
        30,
        {"pool": "h100", "resource": "nvidia.com/gpu", "unit": "integer"},
        "GPU pool h100 has 8 more nvidia.com/gpu than its limit",
        [pool("can_grow", 8) | {OVER: held((29, 8), (92, 0))}],
    ),
    "GpuPoolInBackoff": Case(
        pool("backoff", 8) | {BACKOFF: held((5, 1), (15, None), (10, 1), (15, None), (76, 1))},
        30,
        {"pool": "h100"},
        "GPU pool h100 keeps failing to add nodes",
        [pool("backoff", 8) | {BACKOFF: held((5, 1), (116, None))}],
    ),
    "GpuPoolNearLimit": Case(
        pool("at_limit", 16, 20),
        60,
        {"pool": "h100"},
        "GPU pool h100 holds 80% of its limit, and can add little or nothing",
        [
            pool("can_grow", 89, 100),
            pool("at_limit", 32, gpus=False),
            pool("at_limit", 2, 2, "nodes", least=2),
        ],
    ),
    "ClampFlapping": Case(
        {CLAMPS: "0+1x120", CLAMPED: 0},
        50,  # the third quarter hour ends, and then the wait
        {"reason": "overcommitted"},
        "overcommitted clamps came and went in 3 of the last 8 quarter hours",
        [
            {CLAMPS: held((10, 0), (10, 20), (101, 40)), CLAMPED: 0},  # one burst
            {CLAMPS: "0+1x120", CLAMPED: "0+1x120"},  # they stay
            failing_card(3, 1) | {CORDONED: 1},
        ],
    ),
    "HardwareRejected": Case(
        {"selected_shape_valid{}": 0, SHAPE_NODES: 2},
        30,
        {},
        "The hardware config needs totalGpus: it is not the selected GPU shape (of 1 found)",
        [{"selected_shape_valid{}": 1, SHAPE_NODES: 2}, {"selected_shape_valid{}": 0}],
    ),
    "ShapeCapacityDropped": Case(
        {SHAPE_GPUS: held((10, 16), (111, 12))},
        25,
        SHAPE,
        "Nodes of 4 x l4 are down to 12 GPUs in all",
        [{SHAPE_GPUS: held((10, 12), (111, 16))}, {SHAPE_GPUS: held((10, 100), (111, 96))}],
    ),
    "PodsPending": Case(
        waiting("too_large"),
        60,
        {"namespace": "ml", "reason": "too_large"},
        "Pods of namespace ml wait for a node with reason too_large, the oldest for 1h 0m 0s",
        [
            waiting("gated"),
            waiting("exhausted", created="0+60x120"),  # a queue that is never empty, but moves
            waiting("exhausted", created=held((59, 0), (62, None))),
            waiting("fits", created=held((50, None), (5, 0), (66, None))),  # a queue let it go
        ],
    ),
    "AdmittedWithoutRoom": Case(
        {UNPLACED: 2},
        20,
        {"queue": "ml"},
        "2 Workload(s) hold quota of queue ml, and have pods that no node would take",
        [{UNPLACED: held((19, 1), (102, None))}],  # a new node has come in time
    ),
    "NeverAdmitted": Case(
        queued("never") | queued("quota"),
        30,
        {"queue": "ml"},
        "1 Workload(s) can never be admitted by queue ml",
        [queued("quota") | queued("inactive"), queued("never", held((29, 1), (92, None)))],
    ),
    "QuotaWithoutNodes": Case(
        unbacked(8),
        60,
        {"flavor": "h100", "resource": "nvidia.com/gpu"},
        "Flavor h100 has quota for 8 more nvidia.com/gpu than its nodes have, or pools may add",
        [unbacked(0), unbacked(900, "cpu"), unbacked(held((59, 8), (62, 0)))],
    ),
    "GpusIdleForQuota": Case(
        {WITH_ROOM: 0},
        60,
        {"queue": "ml", "resource": "nvidia.com/gpu"},
        "A Workload has waited 1h 0m 0s for quota of queue ml,"
        " while nodes have the nvidia.com/gpu free for it",
        [
            {WITH_ROOM: "0+60x120"},  # a queue that is never empty, but moves
            {WITH_ROOM: held((50, None), (14, 0), (57, None))},  # free only between two jobs
        ],
    ),
    "LossNotSurvived": Case(
        zone_lost(no_room=2, pinned=5) | zone_lost("y", pinned=1) | {DOWN: 1},
        30,
        {"label": "zone", "value": "x"},
        "The loss of zone=x would leave 2 pod(s) without room",
        [
            zone_lost(pinned=1, lost=1, awaits_fencing=1)
            | {series("loss_domains", label="zone", verdict="no"): 3},
            zone_lost(no_room=held((29, 1), (92, None))),
        ],
    ),
    "BudgetBlocksDrains": Case(
        budgets(full_health=1, overlap=2, sync_failed=1, unhealthy_pods=3),
        30,
        {"namespace": "db"},
        "4 disruption budget(s) of namespace db would hang a drain even with every pod healthy",
        [
            budgets(unhealthy_pods=1),
            budgets(full_health=1) | {'stale{kind="poddisruptionbudgets"}': 1},
        ],
    ),
    "ProfileDoesNotFit": Case(
        {FIT: 1, WANTED: 3},
        30,
        {"profile": "llm", "wanted": "3"},
        "Only 1 of the 3 wanted replicas of llm still fit",
        [
            {FIT: 3, WANTED: 3},
            {FIT: 0},
            {FIT: 0, PREEMPTING: 3, QUOTA: 3, WANTED: 3},
            {FIT: 0, PREEMPTING: 1, SCALED: 2, WANTED: 3} | pool("can_grow", 16),
            {FIT: 0, WANTED: 3} | pool("can_grow", 16),  # what it may add is not known
        ],
    ),
    "ProfileUnmatched": Case(
        {LIKE: 0},
        30,
        {"profile": "copy"},
        "No pod matches the like of profile copy, so it has no count and no alert on it can fire",
        [{LIKE: 1}, {LIKE: held((29, 0), (92, 1))}],
    ),
    "FailureDomainUnmatched": Case(
        racks(yes=0, no=0, maybe=0),
        30,
        {"label": "rack"},
        "No node has the label rack of failureDomains, so no alert on its loss can fire",
        [racks(yes=1, no=0, maybe=0), racks(yes=0, no=0, maybe=1)],
    ),
    "StorageNearlyFull": Case(
        {CLAIMED: 95, SIZE: 100},
        30,
        {"storage_class": "ceph"},
        "Volumes claim 95% of storage class ceph",
        [{CLAIMED: 89, SIZE: 100}, {CLAIMED: 95}, {CLAIMED: 0, SIZE: 0}],
    ),
    "Down": Case(
        {"build_info{}": GONE},
        40,
        {},
        "No kube-inventory replica answers scrapes, so no capacity alert can fire",
        [{"build_info{}": held((30, 1), (9, None), (82, 1))}],
    ),
    "NotSynced": Case(
        UNSYNCED | {'stale{kind="nodes"}': 1, 'stale{kind="pods"}': 1, HEARD: 0},
        15,
        {},
        "kube-inventory has not finished its first list of 2 kind(s)",
        [{'synced{kind="pods"}': held((14, 0), (107, 1))}],
    ),
    "Stale": Case(
        STALE | {'stale{kind="nodes"}': 1, HEARD.replace("pods", "nodes"): 0},
        5,
        {},
        "kube-inventory has figures that the API server last confirmed 5m 0s ago",
        [{'stale{kind="pods"}': held((4, 1), (117, 0)), HEARD: 0}],
    ),
    "Forbidden": Case(
        {FORBIDDEN: 1, 'forbidden{kind="csinodes"}': 1, 'forbidden{kind="namespaces"}': 0},
        15,
        {},
        "kube-inventory may not read 2 kind(s), so some figures are missing or uncertain",
        [{FORBIDDEN: 0}, {FORBIDDEN: held((14, 1), (107, 0))}],
    ),
    "ConfigReloadFailed": Case(
        {RELOADED: 0},
        10,
        {},
        "kube-inventory has refused a changed config, and still uses the last good one",
        [{RELOADED: 1}, {RELOADED: held((9, 0), (112, 1))}],
    ),
    "MetricsLeftOut": Case(
        {LEFT_OUT: "0+2x120"},
        16,  # an increase takes two samples
        {},
        "kube-inventory keeps leaving a metric family out of its scrapes, "
        "so alerts on it cannot fire",
        [{LEFT_OUT: held((5, 0), (116, 3))}],
    ),
    "InvalidObjects": Case(
        {INVALID: 2},
        30,
        {"kind": "pods"},
        "2 of the pods hold a value that kube-inventory cannot read",
        [{INVALID: 0}],
    ),
}
ABOUT_THE_EXPORTER = (
    "Down",
    "NotSynced",
    "Stale",
    "Forbidden",
    "ConfigReloadFailed",
    "MetricsLeftOut",
)


def announces(name, case, *clusters):
    """Expects the alert once for each cluster, from its minute on, and never any other."""
    alerts = [
        {
            "exp_labels": case.labels
            | {"severity": ALERTS[PREFIX + name]["severity"]}
            | ({"cluster": cluster} if cluster else {}),
            "exp_annotations": {
                "summary": case.summary + (f" (cluster {cluster})." if cluster else "."),
                "runbook": f"docs/alerts.md#{(PREFIX + name).lower()}",
            },
        }
        for cluster in clusters
    ]
    return {
        "alert_rule_test": [
            {"alertname": PREFIX + name, "eval_time": f"{case.minute}m", "exp_alerts": alerts}
        ],
        "promql_expr_test": [firing(case.minute - 1, {}), ever_fired(60, name)],
    }


def test_every_alert_has_a_case():
    in_test_review = ["GpuTypeFillingUp", "GpusHeldIdle"]
    assert {PREFIX + name for name in (*CASES, *in_test_review)} == set(ALERTS)


@pytest.mark.parametrize("name", CASES)
def test_fires_once_per_cluster_however_it_is_scraped(name, every_alert, tmp_path):
    case = CASES[name]
    ill, well = case.fires_on, case.quiet_on[0]
    fleet = replica(ill, cluster="a") + replica(well, cluster="b") + replica(ill, cluster="c")
    pair = replica(ill) + replica(ill, instance="second")
    check(
        every_alert,
        tmp_path,
        {"name": "alone", "input_series": replica(ill)} | announces(name, case, None),
        {"name": "two replicas", "input_series": pair} | announces(name, case, None),
        {"name": "three clusters", "input_series": fleet} | announces(name, case, "a", "c"),
    )


@pytest.mark.parametrize("name", CASES)
def test_keeps_quiet_on_a_near_miss(name, every_alert, tmp_path):
    tests = [
        {"name": str(quiet), "input_series": replica(quiet), "promql_expr_test": [ever_fired(65)]}
        for quiet in CASES[name].quiet_on
    ]
    check(every_alert, tmp_path, *tests)


def test_stale_figures_raise_nothing_but_the_stale_alert(every_alert, tmp_path):
    everything = {'stale{kind="persistentvolumes"}': 1, 'stale{kind="nodepools"}': 1} | STALE
    for name, case in CASES.items():
        if name not in ABOUT_THE_EXPORTER:
            everything |= case.fires_on
    beside_a_fresh_one = replica(everything) + replica({SHAPE_GPUS: 16}, instance="second")
    check(
        every_alert,
        tmp_path,
        {"input_series": replica(everything), "promql_expr_test": [ever_fired(60, "Stale")]},
        {"input_series": beside_a_fresh_one, "promql_expr_test": [ever_fired(60)]},
    )


SITUATIONS = {
    "a GPU fails under a pod": (replica({OVERCOMMITTED: 1, UNHEALTHY: 1}), ["NodeOvercommitted"]),
    "all GPUs fail under pods, and more pods wait": (
        replica({OVERCOMMITTED: 8, UNHEALTHY: 8, NOTHING_ALLOCATABLE: 1, UNSERVED: 2}),
        ["NodeOvercommitted"],
    ),
    "the device plugin dies under pods": (
        replica({OVERCOMMITTED: 8, UNADVERTISED: 8, NOT_ADVERTISED: 1}),
        ["NodeOvercommitted"],
    ),
    "pods wait for the only node's driver": (
        replica({UNADVERTISED: 8, NOT_ADVERTISED: 1, UNSERVED: 2}),
        ["GpuNotAdvertised"],
    ),
    "a negative allocatable leaves pods without room": (
        replica({clamp("negative_allocatable"): 1, OVERCOMMITTED: 2, UNHEALTHY: 8}),
        ["NegativeQuantity"],
    ),
    "short jobs come and go on a node with a failed GPU": (
        replica(failing_card(10, 10) | {UNHEALTHY: 1}),
        ["GpuUnhealthy"],
    ),
    "too little CPU does not hide a failed GPU": (
        replica({clamp("overcommitted", "cpu", "core"): 1, UNHEALTHY: 1}),
        ["NodeOvercommitted", "GpuUnhealthy"],
    ),
    "no node series, no GPU allocatable": (replica({NOTHING_ALLOCATABLE: 1}), ["GpuUnhealthy"]),
    "no node series, no GPU offered": (replica({NOT_ADVERTISED: 1}), ["GpuNotAdvertised"]),
    "pods wait for a GPU that no node has": (
        replica({UNSERVED: 3} | waiting("too_large", pods=2) | waiting("no_node", "web")),
        ["GpuRequestUnserved"],
    ),
    "they do not hide a pod that is too large otherwise": (
        replica({UNSERVED: 1} | waiting("too_large", pods=2)),
        ["GpuRequestUnserved", "PodsPending"],
    ),
    "nor one that its constraints hold back": (
        replica({UNSERVED: 1} | waiting("too_large") | waiting("constraint")),
        ["GpuRequestUnserved", "PodsPending"],
    ),
    "a full cluster keeps three namespaces waiting": (
        replica(waiting("exhausted", "a") | waiting("exhausted", "b") | waiting("exhausted", "c")),
        ["PodsPending"],
    ),
    "an ordinary scale-up from zero": (
        replica(
            pool("can_grow", held((2, 0), (119, 8)))
            | waiting_for_pool("scalable", held((2, 0), (119, None)))
            | waiting_for_pool("arriving", held((2, None), (12, 0), (107, None)))
            | {
                UNSERVED: held((14, 1), (107, None)),
                UNADVERTISED: held((6, None), (8, 8), (107, 0)),
            }
            | {NOT_READY: held((5, None), (2, 8), (114, None)), FIT: 0, SCALED: 3, WANTED: 1}
        ),
        [],
    ),
    "a pool has too little room for a profile": (
        replica(pool("can_grow", 16) | {FIT: 0, SCALED: 2, WANTED: 3}),
        ["ProfileDoesNotFit"],
    ),
    "a group at zero is out of stock": (
        replica(pool("backoff", 0, gpus=False) | waiting_for_pool("pool_limit") | {UNSERVED: 1}),
        ["GpuPoolInBackoff", "PodsPending"],
    ),
    "a pod's reason changes as others come and go": (
        replica(
            waiting("exhausted", created=held(*[(3, 0), (4, None)] * 12))
            | waiting("fragmented", created=held(*[(3, None), (4, 0)] * 12))
        ),
        ["PodsPending"],
    ),
    "a node with failed GPUs then goes unreachable": (
        replica({UNHEALTHY: 8, NOT_READY: 8, 'node_info{node="n1",state="not_ready"}': 1}),
        ["GpuNodeNotReady"],
    ),
    "one replica of two refuses the config": (
        replica({RELOADED: 0}) + replica({RELOADED: 1}, instance="second"),
        ["ConfigReloadFailed"],
    ),
    "a stale quota admits none": (
        replica(
            {'stale{kind="resourcequotas"}': 1, 'synced{kind="resourcequotas"}': 1}
            | {HEARD.replace("pods", "resourcequotas"): 0, FIT: 5, QUOTA: 0, WANTED: 1}
        ),
        ["Stale"],
    ),
    "a shape vanishes": (replica({SHAPE_GPUS: GONE}), ["ShapeCapacityDropped"]),
    "stale volumes do not hide a failed GPU": (
        replica(
            {
                'stale{kind="persistentvolumes"}': 1,
                HEARD.replace("pods", "persistentvolumes"): 0,
                UNHEALTHY: 1,
            }
        ),
        ["Stale", "GpuUnhealthy"],
    ),
    "GPU classes are not listed yet, so a profile that names one fits nowhere": (
        replica({'synced{kind="gpuclasses"}': 0, FIT: 0, WANTED: 1}),
        ["NotSynced"],
    ),
    "a flap between scrapes beside 13 standing clamps": (
        replica({CLAMPS: "13+1x120", CLAMPED: 13}),
        ["ClampFlapping"],
    ),
    "a slow flap between scrapes beside nodes that stay cordoned": (
        replica(
            {CLAMPS: held(*((5, n) for n in range(25))), CLAMPED: 0}
            | {series("node_info", node=f"c{n}", state="cordoned"): 1 for n in range(13)}
        ),
        ["ClampFlapping"],
    ),
    "one replica of two is down": (
        replica({"build_info{}": GONE}) + replica({}, instance="second"),
        [],
    ),
    "one replica of two cannot sync": (replica(UNSYNCED) + replica({}, instance="second"), []),
    "a replica restarts while the API server is away": (
        replica(STALE) + replica(UNSYNCED, instance="second"),
        ["Stale"],
    ),
    "nothing was ever scraped": ([], ["Down"]),
    "a cluster of a fleet never answered": (
        [
            *replica({}, cluster="a"),
            {"series": 'up{job="kube-inventory",cluster="b"}', "values": held((121, 0))},
        ],
        ["Down"],
    ),
    "the scrape gains a cluster label": (
        replica({"build_info{}": GONE}) + replica({}, cluster="a"),
        [],
    ),
}


@pytest.mark.parametrize("situation", SITUATIONS)
def test_one_cause_raises_one_alert(situation, every_alert, tmp_path):
    inputs, names = SITUATIONS[situation]
    expected = [ever_fired(65, *names), firing(65, dict.fromkeys(names, 1))]
    check(every_alert, tmp_path, {"input_series": inputs, "promql_expr_test": expected})


@pytest.mark.parametrize(
    ("down", "up", "alert"),
    [
        (1, 1, "ClampFlapping"),
        (3, 1, "ClampFlapping"),
        (5, 1, "ClampFlapping"),
        (15, 1, "ClampFlapping"),  # its last sample is 14 minutes after its first
        (1, 39, "ClampFlapping"),
        (16, 1, "NodeOvercommitted"),
        (25, 5, "NodeOvercommitted"),
    ],
)
def test_a_card_that_keeps_failing_raises_one_alert(down, up, alert, every_alert, tmp_path):
    raised = {
        "expr": 'count by (alertname, node) (last_over_time(ALERTS{alertstate="firing"}[2h]))',
        "eval_time": "110m",
        "exp_samples": [{"labels": series("", alertname=PREFIX + alert, node="n1"), "value": 1}],
    }
    inputs = replica(failing_card(down, up))
    check(every_alert, tmp_path, {"input_series": inputs, "promql_expr_test": [raised]})


def test_a_flapping_node_is_named_among_other_faults_until_it_is_cordoned(every_alert, tmp_path):
    others = {UNHEALTHY.replace("n1", "n2"): 1} | {
        series("node_info", node=f"d{n}", state="draining"): held((n * 5, None), (5, 1), (1, None))
        for n in range(1, 13)
    }
    inputs = replica(failing_card(3, 1) | others | {CORDONED: held((55, None), (5, 1), (1, None))})
    summary = (
        "overcommitted clamps of nvidia.com/gpu on node n1 came and went "
        "in 3 of the last 8 quarter hours"
    )
    case = Case({}, 50, GPU | {"reason": "overcommitted"}, summary, [])
    cordoned_and_then_removed = [firing(minute, {"GpuUnhealthy": 1}) for minute in (55, 70)]
    test = announces("ClampFlapping", case, None) | {"promql_expr_test": cordoned_and_then_removed}
    check(every_alert, tmp_path, {"input_series": inputs} | test)


def test_a_flap_that_scrapes_see_only_at_times_is_one_alert(every_alert, tmp_path):
    seen = {OVERCOMMITTED: held(*[(20, None), (1, 1), (9, None)] * 4)}
    inputs = replica(seen | {CLAMPS: "0+1x120", CLAMPED: held(*[(20, 0), (1, 1), (9, 0)] * 4)})
    at_once = {
        "expr": 'max_over_time(count(ALERTS{alertstate="firing"})[2h:1m])',
        "eval_time": "110m",
        "exp_samples": [{"labels": "{}", "value": 1}],
    }
    check(every_alert, tmp_path, {"input_series": inputs, "promql_expr_test": [at_once]})


@pytest.mark.parametrize(
    ("reason", "cause", "alert"),
    [
        ("group_oversubscribed", {GROUP: held(*[(20, 0.5), (2, 0)] * 4)}, "GpuGroupOversubscribed"),
        (
            "storage_oversold",
            {CLAIMED: held(*[(20, 110), (2, 95)] * 4), SIZE: 100},
            "StorageNearlyFull",
        ),
    ],
)
def test_a_clamp_with_its_own_alert_is_not_also_a_flap(reason, cause, alert, every_alert, tmp_path):
    counts = {
        series("clamps_total", reason=reason): held(*((22, n) for n in range(1, 5))),
        series("clamped_values", reason=reason): held(*[(20, 1), (2, 0)] * 4),
    }
    inputs = replica(cause | counts)
    check(
        every_alert, tmp_path, {"input_series": inputs, "promql_expr_test": [ever_fired(85, alert)]}
    )


def test_a_profile_counts_the_lesser_of_preemption_and_quota(every_alert, tmp_path):
    tests = []
    for now, preempting, quota, left in [(0, 2, 9, 2), (0, 2, 1, 1), (0, 1, 2, 1), (9, 9, 0, 0)]:
        summary = f"Only {left} of the 3 wanted replicas of llm still fit"
        inputs = replica({FIT: now, PREEMPTING: preempting, QUOTA: quota, WANTED: 3})
        case = CASES["ProfileDoesNotFit"]._replace(summary=summary)
        tests.append({"input_series": inputs} | announces("ProfileDoesNotFit", case, None))
    check(every_alert, tmp_path, *tests)


def test_only_a_pods_own_reasons_name_its_namespace(every_alert, tmp_path):
    shared, own = ("fits", "exhausted", "fragmented"), ("no_node", "too_large", "constraint")
    inputs = {}
    for reason in (*shared, *own, "gated"):
        inputs |= waiting(reason, "a") | waiting(reason, "b")
    subjects = [series("", reason=reason) for reason in shared]
    subjects += [series("", reason=reason, namespace=name) for reason in own for name in "ab"]
    raised = {
        "expr": 'count by (namespace, reason) (ALERTS{alertstate="firing"})',
        "eval_time": "60m",
        "exp_samples": [{"labels": labels, "value": 1} for labels in subjects],
    }
    check(every_alert, tmp_path, {"input_series": replica(inputs), "promql_expr_test": [raised]})


def test_a_missing_local_queue_and_a_gang_that_waits_are_reported(every_alert, tmp_path):
    series = replica(queued("inactive", queue="") | waiting("gang"))
    expected = [ever_fired(65, "NeverAdmitted", "PodsPending")]
    check(every_alert, tmp_path, {"input_series": series, "promql_expr_test": expected})


def test_pending_pods_are_routed_by_resource_and_pool(render_rules, tmp_path):
    """The pool launches a node every few minutes, and the cloud has none."""
    others = {name: {"enabled": False} for name in ALERTS if "PodsPending" not in name}
    rules = render_rules(alerts=others, prometheusRule={"recordingRules": False})
    labels = 'pool="h100", resource="nvidia.com/gpu"'
    by_turns = waiting_for_pool("scalable", held(*[(3, 0), (1, None)] * 20))
    by_turns |= waiting_for_pool("arriving", held(*[(3, None), (1, 0)] * 20))
    cases = [
        {
            "input_series": replica(inputs, 70),
            "promql_expr_test": [
                {
                    "expr": 'count by (reason, pool, resource) (ALERTS{alertstate="firing"})',
                    "eval_time": "63m",
                    "exp_samples": [{"labels": f'{{reason="{reason}", {labels}}}', "value": 1}],
                }
            ],
        }
        for reason, inputs in (("exhausted", waiting_for_pool("exhausted")), ("scalable", by_turns))
    ]
    check(rules, tmp_path, *cases)


def test_a_routing_label_does_not_merge_two_namespaces(render_rules, tmp_path):
    rules = render_rules(
        prometheusRule={"alertLabels": {"namespace": "ops"}, "recordingRules": False},
        alerts={"KubeInventoryPodsPending": {"for": "1m", "threshold": 1}},
    )
    raised = {
        "expr": 'count by (namespace, exported_namespace) (ALERTS{alertstate="firing"})',
        "eval_time": "2m",
        "exp_samples": [
            {"labels": series("", namespace="ops", exported_namespace=name), "value": 1}
            for name in "ab"
        ],
    }
    inputs = replica(waiting("no_node", "a") | waiting("no_node", "b"))
    check(rules, tmp_path, {"input_series": inputs, "promql_expr_test": [raised]})


def test_a_workload_that_would_be_down_is_enough(every_alert, tmp_path):
    down = CASES["LossNotSurvived"]._replace(
        summary="The loss of zone=x would leave a workload with no replica running"
    )
    inputs = replica(zone_lost(pinned=2) | {DOWN: 1})
    check(
        every_alert, tmp_path, {"input_series": inputs} | announces("LossNotSurvived", down, None)
    )


def test_a_budget_must_block_for_six_hours(render_rules, tmp_path):
    others = {name: {"enabled": False} for name in ALERTS if "Budget" not in name}
    rules = render_rules(alerts=others, prometheusRule={"recordingRules": False})
    mended = replica(budgets(full_health=held((359, 1), (11, None))), 370)
    expected = [firing(359, {}), firing(360, {"BudgetBlocksDrains": 1})]
    check(
        rules,
        tmp_path,
        {"input_series": replica(budgets(full_health=1), 370), "promql_expr_test": expected},
        {"input_series": mended, "promql_expr_test": [ever_fired(370)]},
    )


def test_an_alert_that_is_switched_off_holds_no_other_back(render_rules, tmp_path):
    rules = render_rules(alerts={"KubeInventoryNodeOvercommitted": {"enabled": False}})
    inputs = replica({OVERCOMMITTED: 1, UNHEALTHY: 1})
    expected = [ever_fired(60, "GpuUnhealthy")]
    check(rules, tmp_path, {"input_series": inputs, "promql_expr_test": expected})


def test_wait_severity_threshold_and_links_come_from_values(render_rules, tmp_path):
    name = "KubeInventoryStorageNearlyFull"
    rules = render_rules(
        alerts={name: {"for": "2m", "severity": "page", "threshold": 0.5}},
        prometheusRule={"alertLabels": {"team": "infra"}, "runbookUrl": "https://wiki.invalid/a"},
    )
    alert = {
        "exp_labels": {"storage_class": "ceph", "severity": "page", "team": "infra"},
        "exp_annotations": {
            "summary": "Volumes claim 60% of storage class ceph.",
            "runbook": f"docs/alerts.md#{name.lower()}",
            "runbook_url": f"https://wiki.invalid/a#{name.lower()}",
        },
    }
    expected = [{"alertname": name, "eval_time": "2m", "exp_alerts": [alert]}]
    inputs = replica({CLAIMED: 60, SIZE: 100})
    check(rules, tmp_path, {"input_series": inputs, "alert_rule_test": expected})


def test_a_kind_that_the_chart_switches_off_raises_no_alert(render_rules, tmp_path):
    rules = render_rules(rbac={"optionalKinds": {"resourceclaims": False, "namespaces": False}})
    other = replica({'forbidden{kind="bindrequests"}': 1})
    check(
        rules,
        tmp_path,
        {"input_series": replica({FORBIDDEN: 1}), "promql_expr_test": [ever_fired(20)]},
        {"input_series": other, "promql_expr_test": [ever_fired(20, "Forbidden")]},
    )
