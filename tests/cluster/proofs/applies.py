"""Seeded releases, each with a small untidy cluster and a past of its own."""

from dataclasses import dataclass, field, replace
from random import Random

from tests.cluster.proofs.trials import HOST, ZONE, Trial, manifest, merged, name_of, workload
from tests.scheduling.asking import apart, spread, term
from tests.support.objects import GPU, Object, container

ACTIONS = ("install", "upgrade", "scale", "upgrade", "none")
WELL_KNOWN_INJECTION = {"istio-injection": "enabled"}
OTHER_INJECTION = {"example.com/mesh": "on"}
PLACEHOLDER = "placeholder"
_TOO_LARGE = 64_000
# The test evicts the pods of a dead node itself, so that it does not depend on the clock.
_PATIENT = [
    {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute"}
    | {"tolerationSeconds": 86400}
    for key in ("not-ready", "unreachable")
]
_RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


@dataclass(frozen=True)
class App:
    name: str
    kind: str
    replicas: int | None
    millicores: int
    gpus: int = 0
    rule: str = ""
    security: str = "restricted"  # the strictest level that it meets
    version: int = 1
    spec: Object = field(default_factory=dict)

    @property
    def image(self) -> str:
        return f"example.invalid/app:{self.version}"

    def manifest(self, trial: Trial) -> Object:
        requests = {"cpu": f"{self.millicores}m"} | ({GPU: self.gpus} if self.gpus else {})
        contexts = {"restricted": _RESTRICTED, "baseline": {}, "host": {}}
        app = container("app", requests, image=self.image, securityContext=contexts[self.security])
        if self.rule == "port":
            app["ports"] = [{"containerPort": 80, "hostPort": 8000 + sum(self.name.encode())}]
        rules = {
            "apart": {"affinity": apart(term(self.name, HOST))},
            "spread": {"topologySpreadConstraints": [spread(self.name, ZONE)]},
            "everywhere": {"tolerations": [{"operator": "Exists", "effect": "NoSchedule"}]},
            "anywhere": {"tolerations": [{"operator": "Exists"}]},
        }
        pod = {
            "containers": [app],
            "nodeSelector": trial.selector,
            "tolerations": _PATIENT * (self.kind != "DaemonSet" and self.rule != "anywhere"),
            "terminationGracePeriodSeconds": 1,
            "hostPID": self.security == "host",
        }
        template = {"metadata": {"labels": {"app": self.name}}}
        template["spec"] = merged(pod, rules.get(self.rule, {}))
        replicas = {} if self.replicas is None else {"replicas": self.replicas}
        return workload(self.kind, self.name, trial.namespace, template, **replicas, **self.spec)


@dataclass
class Apply:
    trial: Trial
    random: Random
    action: str
    running: list[App]  # with the neighbours, which are no part of the release
    stuck: list[App]  # applied after those, and too large to roll out
    release: list[App]
    autoscalers: list[Object]  # in the cluster
    new_autoscalers: list[Object]  # in the release
    late_labels: dict[str, str]  # its namespace gets them once its pods run
    troubles: set[str]

    def manifests(self) -> list[Object]:
        return [*(each.manifest(self.trial) for each in self.release), *self.new_autoscalers]

    def node(self, trouble: str) -> list[str]:
        """The one that is dead or cordoned, if any is."""
        node = self.trial.nodes[("dead", "cordoned").index(trouble)]
        return [name_of(node)] * (trouble in self.troubles)


_CHANCES = {
    "dead": 0.3,
    "not yet evicted": 0.3,
    "cordoned": 0.3,
    "pending": 0.3,
    "terminating": 0.35,
    "unready": 0.1,
    "placeholders": 0.15,
    "quota": 0.35,
    "pod security": 0.25,
    "autoscaler": 0.3,
    "webhook": 0.3,
    "stuck": 0.2,
}


def random_apply(seed: int) -> Apply:
    random, trial = Random(f"apply {seed}"), Trial(f"a{seed}")
    action = ACTIONS[seed % len(ACTIONS)]
    troubles = {name for name, chance in _CHANCES.items() if random.random() < chance}
    troubles -= set() if "dead" in troubles else {"not yet evicted"}
    troubles -= {"stuck", "unready"} if action == "install" else set()
    apps = [_app(random, name) for name in ("web", "api", "db")[: random.choice([1, 1, 2, 2, 3])]]
    neighbours = [_app(random, "other")] * (random.random() < 0.6)
    scaled = next((each for each in apps if each.kind != "DaemonSet"), None)
    autoscalers = []
    if "autoscaler" in troubles and scaled:
        apps[apps.index(scaled)] = replace(scaled, replicas=random.choice([None, scaled.replicas]))
        autoscalers = [_autoscaler(trial, scaled, random.randint(2, 5))]
    else:
        troubles -= {"autoscaler"}
    release = [_changed(random, each, action) for each in apps]
    running = neighbours if action == "install" else [*neighbours, *apps]
    stuck = [replace(apps[0], version=9, millicores=_TOO_LARGE)] * ("stuck" in troubles)
    if stuck and action != "upgrade":
        release[0] = replace(release[0], version=9, millicores=_TOO_LARGE)
    elif stuck and random.random() < 0.5:
        release[0] = apps[0]  # a rollback
    early, late = _namespace_labels(random, troubles, bool(running))
    trial.add_namespace("main", **early)
    _add_nodes_and_pods(random, trial, troubles)
    is_new = action == "install" or (action == "scale" and random.random() < 0.5)
    old, new = ([], autoscalers) if is_new else (autoscalers, [])
    return Apply(trial, random, action, running, stuck, release, old, new, late, troubles)


def _app(random: Random, name: str) -> App:
    kind = random.choice(["Deployment"] * 4 + ["StatefulSet"] * 2 + ["DaemonSet"])
    security = random.choice(["restricted"] * 4 + ["baseline", "host"])
    if kind == "DaemonSet":
        rule = random.choice(["", "everywhere", "everywhere", "port"])
        limits = random.choice([{}, {"maxUnavailable": 2}, {"maxUnavailable": 0, "maxSurge": 1}])
        spec = {"updateStrategy": {"rollingUpdate": limits}}
        return App(name, kind, None, random.choice([250, 500, 1000]), 0, rule, security, 1, spec)
    if kind == "StatefulSet":
        spec = {"podManagementPolicy": random.choice(["OrderedReady", "Parallel"])}
        spec["updateStrategy"] = {"rollingUpdate": {"partition": random.choice([0, 0, 0, 2])}}
    else:
        limits = random.choice([{}, {}, {"maxUnavailable": 0}, {"maxUnavailable": 1}])
        rolling = {"rollingUpdate": limits}
        spec = {"strategy": random.choice([rolling] * 4 + [{"type": "Recreate"}])}
    rule = random.choice([*["", "", "", "", "apart", "spread", "port"] * 2, "anywhere"])
    replicas = random.randint(1, 3 if rule in ("apart", "port") else 5)
    size = random.choice([500, 1000, 1000, 2000, 3000]), int(random.random() < 0.2)
    return App(name, kind, replicas, *size, rule, security, 1, spec)


def _changed(random: Random, app: App, action: str) -> App:
    if action == "upgrade" and (app.name == "web" or random.random() < 0.6):
        size = int(app.millicores * random.choice([0.5, 1, 1, 1, 2]))
        app = replace(app, version=2, millicores=size)
    if app.replicas and random.random() < {"scale": 0.9, "upgrade": 0.3}.get(action, 0):
        app = replace(app, replicas=max(1, app.replicas + random.choice([-2, -1, 1, 1, 2, 4])))
    return app


def _autoscaler(trial: Trial, app: App, least: int) -> Object:
    target = {"apiVersion": "apps/v1", "kind": app.kind, "name": app.name}
    spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": least + 2}
    kind = "HorizontalPodAutoscaler"
    return manifest("autoscaling/v2", kind, app.name, trial.namespace, spec=spec)


def _namespace_labels(random: Random, troubles: set[str], has_pods: bool) -> tuple[Object, Object]:
    """From the start, and once its pods run.

    Without a dry run only a well-known label or a running pod can reveal a webhook.
    """
    early, late = {}, {}
    if "pod security" in troubles:
        level = random.choice(["baseline", "restricted"])
        late["pod-security.kubernetes.io/enforce"] = level
    if "webhook" in troubles:
        if has_pods and random.random() < 0.4:
            early |= OTHER_INJECTION
        else:
            random.choice([early, early, late]).update(WELL_KNOWN_INJECTION)
    return early, late


def _add_nodes_and_pods(random: Random, trial: Trial, troubles: set[str]) -> None:
    def add_pod(on: Object | None, cores: int, role: str, **fields: object) -> None:
        labels = {"role": role}
        trial.add_pod(on, {"cpu": cores}, labels=labels, tolerations=_PATIENT, **fields)

    elsewhere = {"namespace": trial.own("others")}
    trial.add_namespace("others")
    for number in range(random.randint(3, 6)):
        cores = random.choice([4, 8, 8])
        resources = {"cpu": cores, GPU: random.choice([0, 2, 4])}
        node = trial.add_node(resources, {ZONE: trial.own(f"zone{number % 3}")})
        if used := random.choice([0, 0, 1, 2, 3]):
            add_pod(node, used, "filler", **elsewhere)
        if "placeholders" in troubles and cores - used > 3:
            add_pod(node, 3, "filler", priorityClassName=PLACEHOLDER, **elsewhere)
        elif "terminating" in troubles and cores - used > 2 and number % 2 == 0:
            add_pod(node, 2, "leaving", **random.choice([elsewhere, {}]))
    for _ in range(random.randint(1, 2) * ("pending" in troubles)):
        cores = random.choice([3, 5, 7, 9])
        add_pod(None, cores, "late", **random.choice([elsewhere, {}]))
