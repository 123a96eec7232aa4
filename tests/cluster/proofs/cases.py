"""Seeded workloads that mix the scheduler's rules and admission's, each on a cluster of its own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from tests.cluster.proofs import admission_rules, device_rules, pod_rules, volume_rules
from tests.cluster.proofs.rule import POOL_TAINT, Rule, app, power, rack
from tests.cluster.proofs.trials import ZONE, Trial, manifest, merged, pod_from, workload
from tests.support.objects import GPU, Object, container

RULES: dict[str, Callable[[Random, Trial], Rule]] = {
    "host ports": pod_rules.host_ports,
    "pod affinity": pod_rules.affinity,
    "own anti-affinity": pod_rules.anti_affinity,
    "running pods' anti-affinity": pod_rules.running_anti_affinity,
    "topology spread": pod_rules.spread,
    "bound volumes": volume_rules.bound,
    "unbound volumes": volume_rules.unbound,
    "attach limits": volume_rules.attach_limits,
    "ReadWriteOncePod": volume_rules.one_pod_only,
    "DRA": device_rules.devices,
    "LimitRange": admission_rules.limit_range,
    "RuntimeClass": admission_rules.runtime_class,
    "priority": admission_rules.priority,
    "ResourceQuota": admission_rules.quota,
}


@dataclass
class Case:
    trial: Trial
    kind: str
    spec: Object
    container: Object
    rules: dict[str, Rule] = field(default_factory=dict)

    def template(self, without: str = "") -> Object:
        rules = self._kept(without)
        first = merged(self.container, *(rule.container for rule in rules))
        return {
            "metadata": {"labels": app(self.trial, "web") | {"version": "2"}},
            "spec": merged({"containers": [first]}, self.spec, *(rule.spec for rule in rules)),
        }

    def claim_templates(self, without: str = "") -> list[Object]:
        return [each for rule in self._kept(without) for each in rule.claim_templates]

    def manifest(self, without: str = "") -> Object:
        template, namespace = self.template(without), self.trial.namespace
        if self.kind == "Pod":
            return pod_from(template, "web", namespace)
        if self.kind == "Job":
            spec = {"template": merged(template, {"spec": {"restartPolicy": "Never"}})}
            return manifest("batch/v1", "Job", "web", namespace, spec=spec)
        claims = self.claim_templates(without)
        more = {"volumeClaimTemplates": claims} if claims else {}
        return workload(self.kind, "web", namespace, template, **more)

    def replica(self, number: int) -> list[Object]:
        """What the workload's controller would create: a StatefulSet's claims, then the pod."""
        made = pod_from(self.template(), f"web-{number}", self.trial.namespace)
        if self.kind == "Deployment":
            made["metadata"]["labels"]["pod-template-hash"] = "new"
        claims = []
        for each in self.claim_templates():
            volume = each["metadata"]["name"]
            name = f"{volume}-web-{number}"
            claims.append(
                manifest(
                    "v1", "PersistentVolumeClaim", name, self.trial.namespace, spec=each["spec"]
                )
            )
            mount = {"name": volume, "persistentVolumeClaim": {"claimName": name}}
            made = merged(made, {"spec": {"volumes": [mount]}})
        return [*claims, made]

    def _kept(self, without: str) -> list[Rule]:
        return [rule for name, rule in self.rules.items() if name != without or rule.causes]


def random_case(
    seed: int, names: tuple[str, ...] = tuple(RULES), letter: str = "f", more: int = 0
) -> Case:
    """The rules take turns, and each comes with up to three others and `more`."""
    rng = Random(seed)
    trial = _cluster(rng, Trial(f"{letter}{seed}"))
    requests = {"cpu": rng.choice(["1500m", "2", "2500m"])} | rng.choice([{}] * 5 + [{GPU: 1}])
    spec = {"nodeSelector": trial.selector | rng.choice([{}] * 4 + [{"disk": "ssd"}])}
    if rng.random() < 0.3:
        spec["tolerations"] = [{"key": POOL_TAINT["key"], "operator": "Exists"}]
    kind = rng.choice(["Deployment", "Deployment", "StatefulSet", "Job", "Pod"])
    case = Case(trial, kind, spec, container("app", requests))
    chosen = {names[seed % len(names)], *rng.sample(names, more + rng.choice([0, 1, 1, 1, 2, 3]))}
    # In the table's order, since a quota looks at what the others have added.
    case.rules = {name: RULES[name](rng, trial) for name in names if name in chosen}
    if case.claim_templates():
        case.kind = "StatefulSet"
    # The pods that already run are older than the LimitRange, which might refuse them.
    trial.objects.sort(key=lambda item: item["kind"] == "LimitRange")
    return case


def _cluster(rng: Random, trial: Trial) -> Trial:
    for name, team in ("main", "red"), ("other", "red"), ("third", "blue"):
        trial.add_namespace(name, team=trial.own(team))
    zones = "abc"[: rng.choice([2, 3, 3])]
    for index in range(rng.randint(5, 7)):
        zone = zones[index % len(zones)]
        labels = {
            ZONE: trial.own(zone),
            rack(trial): f"{zone}{rng.randint(1, 2)}",
            power(trial): rng.choice("xy"),
            "disk": rng.choice(["ssd", "ssd", "ssd", "hdd"]),
        }
        if rng.random() < 0.1:
            del labels[rng.choice([ZONE, rack(trial)])]
        resources = {
            "cpu": rng.choice(["3920m", "6", "7910m"]),
            "memory": rng.choice(["12Gi", "16Gi"]),
            "pods": rng.choice([4, 110, 110, 110]),
            GPU: rng.choice([0, 2, 2, 4, 4]),
        }
        state = rng.choice([{}] * 10 + [{"taints": [POOL_TAINT]}] * 2 + [{"unschedulable": True}])
        node = trial.add_node(resources, labels, **state)
        if rng.random() < 0.4:
            trial.add_pod(node, {"cpu": rng.choice(["500m", "2"]), "memory": "2Gi"})
    return trial
