"""Rules between pods: host ports, affinity, anti-affinity and topology spread."""

from random import Random

from tests.cluster.proofs.rule import SMALL, Rule, app, power, rack
from tests.cluster.proofs.trials import HOST, REQUIRED, ZONE, Trial
from tests.support.objects import Object, container, sidecar

NAMESPACES = ("main", "main", "main", "other", "third")


def host_ports(rng: Random, trial: Trial) -> Rule:
    def ports() -> list[Object]:
        number = rng.choice([8080, 8080, 9090])
        more = [{}, {}, {"protocol": "UDP"}, {"hostIP": "10.0.0.1"}, {"hostIP": "10.0.0.2"}]
        return [{"containerPort": number, "hostPort": number} | rng.choice(more)]

    for node in rng.sample(trial.nodes, 2):
        trial.add_pod(node, {}, containers=[container("app", SMALL, ports=ports())])
    return rng.choice(
        [
            Rule(container={"ports": ports()}),
            Rule(container={"ports": ports()}),
            Rule({"hostNetwork": True}, {"ports": [{"containerPort": 8080}]}),
            Rule({"initContainers": [sidecar("proxy", SMALL) | {"ports": ports()}]}),
            Rule({"initContainers": [container("setup", SMALL, ports=ports())]}),  # holds none
        ]
    )


def affinity(rng: Random, trial: Trial) -> Rule:
    partner = rng.choice(["cache", "cache", "cache", "web"])
    _scatter(rng, trial, partner, rng.randint(0, 3) if partner == "web" else rng.randint(3, 5))
    terms = [_term(rng, trial, partner) for _ in range(rng.choice([1, 1, 1, 1, 2]))]
    return Rule({"affinity": {"podAffinity": {REQUIRED: terms}}})


def anti_affinity(rng: Random, trial: Trial) -> Rule:
    others = rng.choice([["web"], ["web"], ["batch"], ["web", "batch"], ["web", "web"]])
    for name in sorted(set(others)):
        _scatter(rng, trial, name, rng.randint(name == "batch", 2))
    terms = [_term(rng, trial, name) for name in others]
    return Rule({"affinity": {"podAntiAffinity": {REQUIRED: terms}}})


def running_anti_affinity(rng: Random, trial: Trial) -> Rule:
    holders = [
        trial.add_pod(
            node,
            SMALL,
            namespace=trial.own(rng.choice(NAMESPACES)),
            labels=app(trial, "quiet") | {"version": rng.choice("12")},
            affinity={"podAntiAffinity": {REQUIRED: [_term(rng, trial, "web")]}},
        )
        for node in rng.sample(trial.nodes, 2)
    ]
    return Rule(causes=holders)


def spread(rng: Random, trial: Trial) -> Rule:
    counted = rng.choice(["web"] * 5 + ["batch"])
    _scatter(rng, trial, counted, rng.randint(0, 4))
    keys = rng.choice(
        [[ZONE]] * 3 + [[HOST], [rack(trial)]] * 2 + [[ZONE, HOST], [rack(trial), power(trial)]]
    )
    constraints = []
    for key in keys:
        constraint = {
            "topologyKey": key,
            "maxSkew": rng.choice([1, 1, 2]),
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": app(trial, counted)},
        }
        options = [
            {"minDomains": rng.randint(2, 5)},
            {"nodeTaintsPolicy": "Honor"},
            {"matchLabelKeys": [rng.choice(["version", "pod-template-hash"])]},
        ]
        if key not in (ZONE, HOST):  # with those, the nodes of other trials would count
            options += [{"nodeAffinityPolicy": "Ignore"}] * 2
        for option in options:
            constraint |= option if rng.random() < 0.3 else {}
        constraints.append(constraint)
    return Rule({"topologySpreadConstraints": constraints})


def _scatter(rng: Random, trial: Trial, name: str, count: int) -> None:
    for node in rng.choices(trial.nodes, k=count):
        labels = app(trial, name) | {"version": rng.choice("122"), "pod-template-hash": "old"}
        trial.add_pod(node, SMALL, namespace=trial.own(rng.choice(NAMESPACES)), labels=labels)


def _term(rng: Random, trial: Trial, name: str) -> Object:
    among = {"key": "app", "operator": "In", "values": [trial.own(name), trial.own("absent")]}
    selector = rng.choice([{"matchLabels": app(trial, name)}, {"matchExpressions": [among]}])
    namespaces = [
        {"namespaces": [trial.own("main"), trial.own("third")]},
        {"namespaceSelector": {"matchLabels": {"team": trial.own("red")}}},
        {"namespaceSelector": {}},
        {"namespaces": [trial.own("other")]},
    ]
    label_keys = [
        {"matchLabelKeys": ["version"]},
        {"matchLabelKeys": ["pod-template-hash"]},
        {"mismatchLabelKeys": ["version"]},
    ]
    key = rng.choice([HOST, HOST, HOST, ZONE, ZONE, rack(trial), power(trial)])
    return (
        {"labelSelector": selector, "topologyKey": key}
        | rng.choice([{}] * 3 + namespaces)
        | rng.choice([{}] * 7 + label_keys)
    )
