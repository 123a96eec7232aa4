"""Seeded, untidy clusters with every form of budget."""

from dataclasses import dataclass, field
from random import Random

from tests.cluster.proofs.trials import HOST, ZONE, Trial, manifest, merged, name_of, workload
from tests.scheduling.asking import apart, spread, template, term
from tests.support.objects import GPU, Object
from tests.support.volume_objects import claim_spec, volume_at, volume_claim

UNREACHABLE = {"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}
SOON_EVICTED = UNREACHABLE | {"operator": "Exists", "tolerationSeconds": 0}


@dataclass
class Scenario:
    trial: Trial
    kind: str  # without, outage or roll
    rng: Random
    nodes: list[str] = field(default_factory=list)  # those that go out
    force: bool = False
    surge: int = 0
    unavailable: int = 1
    later: list[Object] = field(default_factory=list)  # made once the pods run

    @property
    def flags(self) -> list[str]:
        flags = [each for name in self.nodes for each in (f"--{self.kind}", name)]
        if self.kind == "roll":
            flags += f"--max-surge={self.surge}", f"--max-unavailable={self.unavailable}"
        return flags + ["--force"] * self.force


def random_scenario(kind: str, seed: int) -> Scenario:
    rng = Random(f"{kind} {seed}")
    scenario = Scenario(trial := Trial(f"{kind[0]}{seed}"), kind, rng, force=rng.random() < 0.3)
    trial.add_namespace("main")
    zones, cores = rng.choice([1, 2, 3]), rng.choice([4, 8])
    for index in range(rng.randint(3, 5 if kind == "roll" else 6)):
        pooled = index < 3
        size = cores if pooled else rng.choice([2, 4, 8])
        labels = {ZONE: trial.own(f"z{index % zones}"), "pool": "gpu" if pooled else "other"}
        trial.add_node({"cpu": f"{size}100m", GPU: 4 * pooled}, labels)
    _choose_nodes(scenario)
    if rng.random() < 0.15:
        scenario.later.append(merged(trial.nodes[-1], {"spec": {"unschedulable": True}}))
    room = sum(int(each["status"]["allocatable"]["cpu"][0]) for each in trial.nodes)
    _add_workloads(scenario, room * rng.uniform(0.15, 0.75))
    _add_oddities(scenario)
    return scenario


def _choose_nodes(scenario: Scenario) -> None:
    rng, nodes = scenario.rng, scenario.trial.nodes
    chosen = [rng.choice(nodes[:-1])]
    if scenario.kind == "roll":
        chosen = nodes[:3]
        scenario.surge, scenario.unavailable = rng.choice([0, 0, 1, 1, 2]), rng.choice([1, 1, 1, 2])
    elif rng.random() < 0.3:
        zone = chosen[0]["metadata"]["labels"][ZONE]
        chosen = [each for each in nodes if each["metadata"]["labels"][ZONE] == zone][:2]
    scenario.nodes = list(map(name_of, chosen))


def _pod(trial: Trial, name: str, cpu: object, **spec: object) -> Object:
    defaults = {"nodeSelector": trial.selector, "terminationGracePeriodSeconds": 1}
    spec.setdefault("tolerations", [SOON_EVICTED])
    return merged({"spec": defaults}, template(name, cpu, **spec))


def _rules(rng: Random, name: str) -> Object:
    return rng.choices(
        [
            {},
            {"requests": {GPU: rng.choice([1, 2, 4])}},
            {"nodeSelector": {"pool": "gpu"}},
            {"affinity": apart(term(name, HOST))},
            {"affinity": apart(term(name, ZONE))},
            {"topologySpreadConstraints": [spread(name, ZONE, rng.choice([1, 2]))]},
            {"topologySpreadConstraints": [spread(name, ZONE, nodeTaintsPolicy="Honor")]},
            {"volumes": [{"name": "scratch", "emptyDir": {}}]},
            {"ports": [8080]},
            {"tolerations": [{"operator": "Exists"}]},
        ],
        [12, 3, 2, 2, 1, 1, 1, 2, 1, 0.5],
    )[0]


def _add_workloads(scenario: Scenario, cores: float) -> None:
    trial, rng = scenario.trial, scenario.rng
    for number in range(rng.randint(2, 4)):
        name, cpu = f"app{number}", rng.choice([0.5, 0.5, 1, 1, 2])
        replicas = max(1, min(5, round(cores / 3 / cpu)))
        pod = _pod(trial, name, cpu, **_rules(rng, name))
        if rng.random() < 0.04:
            pod["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
        kind, spec = rng.choice(["Deployment"] * 3 + ["StatefulSet"]), {"replicas": replicas}
        if kind == "StatefulSet":
            spec["podManagementPolicy"] = rng.choice(["OrderedReady", "Parallel"])
            spec |= _disks(scenario, name, replicas) if rng.random() < 0.4 else {}
        trial.add(workload(kind, name, trial.namespace, pod, **spec))
        if rng.random() < 0.6:
            _add_budget(scenario, {"matchLabels": {"app": name}}, replicas)


def _disks(scenario: Scenario, name: str, replicas: int) -> Object:
    trial, label = scenario.trial, scenario.rng.choice([ZONE, ZONE, HOST])
    for ordinal in range(replicas):
        place = trial.nodes[ordinal % len(trial.nodes)]["metadata"]["labels"][label]
        claim = f"data-{name}-{ordinal}"
        owner = {"namespace": trial.namespace, "name": claim}
        trial.add(volume_at(trial.own(claim), "", "1Gi", label, place, claimRef=owner))
        trial.add(merged(volume_claim(claim, "", bound_to=trial.own(claim)), {"metadata": owner}))
    return {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim_spec("")}]}


def _add_budget(scenario: Scenario, selector: Object | None, replicas: int) -> None:
    rng = scenario.rng
    forms = {
        ("maxUnavailable", 1): 8,
        ("maxUnavailable", 2): 2,
        ("maxUnavailable", "30%"): 3,
        ("maxUnavailable", "100%"): 1,
        ("maxUnavailable", 0): 1,
        ("minAvailable", replicas - 1): 3,
        ("minAvailable", replicas): 1,
        ("minAvailable", "50%"): 3,
        ("minAvailable", "90%"): 1,
        ("minAvailable", 0): 1,
        ("minAvailable", None): 0.5,
    }
    [(key, value)] = rng.choices(list(forms), list(forms.values()))
    policy = rng.choice([None, None, "IfHealthyBudget", "AlwaysAllow"])
    spec = {"selector": selector, key: value, "unhealthyPodEvictionPolicy": policy}
    name, namespace = f"budget{len(scenario.later)}", scenario.trial.namespace
    scenario.later.append(manifest("policy/v1", "PodDisruptionBudget", name, namespace, spec=spec))


def _add_oddities(scenario: Scenario) -> None:
    trial, rng, namespace = scenario.trial, scenario.rng, scenario.trial.namespace

    def sometimes(share: float) -> bool:
        return rng.random() < share

    if sometimes(0.4):
        trial.add(workload("DaemonSet", "agent", namespace, _pod(trial, "agent", "100m")))
    if sometimes(0.2):
        trial.add(merged(manifest("v1", "Pod", "bare", namespace), _pod(trial, "bare", 0.5)))
        if sometimes(0.3):
            _add_budget(scenario, {"matchLabels": {"app": "bare"}}, 1)
    if sometimes(0.2):
        # A Job waits twice as long before each replacement, which a roll would multiply.
        limit = 0 if scenario.kind == "roll" else rng.choice([0, 6])
        spec = {"template": _pod(trial, "job", 0.5, restartPolicy="Never"), "backoffLimit": limit}
        trial.add(manifest("batch/v1", "Job", "job", namespace, spec=spec))
        if sometimes(0.3):
            _add_budget(scenario, {"matchLabels": {"app": "job"}}, 1)
    if sometimes(0.15):
        trial.add(workload("Deployment", "huge", namespace, _pod(trial, "huge", 64)))
    if sometimes(0.15):
        low = manifest("scheduling.k8s.io/v1", "PriorityClass", trial.own("low"), value=-10)
        pod = _pod(trial, "spare", 1, priorityClassName=trial.own("low"))
        scenario.later += low, workload("Deployment", "spare", namespace, pod, replicas=4)
    if sometimes(0.1):
        both = {"key": "app", "operator": "In", "values": ["app0", "app1"]}
        _add_budget(scenario, rng.choice([{"matchExpressions": [both]}, {}, None]), 3)
    if sometimes(0.08):
        hard = rng.choice([{"limits.memory": "64Gi"}, {"requests.cpu": "2"}, {"pods": "40"}])
        scenario.later.append(manifest("v1", "ResourceQuota", "q", namespace, spec={"hard": hard}))
