"""Each trial has one unbound pod. Each remedy is applied to a copy of the trial."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from random import Random

import pytest

from tests.cluster.proofs.cases import RULES, random_case
from tests.cluster.proofs.oracle import (
    Oracle,
    in_batches,
    in_parallel,
    node_of,
    oracle_for,
    refusal_of,
)
from tests.cluster.proofs.product import ask
from tests.cluster.proofs.rule import POOL_TAINT
from tests.cluster.proofs.trials import (
    FULL,
    Trial,
    add_copy_of_node,
    copy_of,
    name_of,
    of_kind,
    owned_by,
    renamed,
    seeds,
)
from tests.support.objects import Object

# The others act before a pod exists.
SCHEDULING_RULES = tuple(name for name in RULES if name not in ("LimitRange", "ResourceQuota"))
POD = "web-0"


@dataclass
class Observed:
    trial: Trial
    objects: list[Object]
    decided: Object

    def answer(self) -> Object:
        return ask(self.objects, "explain", f"pod/{self.trial.namespace}/{POD}")


def random_pending(seed: int) -> Trial:
    """A case of the proof of fit, on a cluster that is short of something."""
    case, rng = random_case(seed, SCHEDULING_RULES, "p", more=2), Random(f"pending {seed}")
    trial, requests = case.trial, case.container["resources"]["requests"]
    trouble = rng.choice(["crowded"] * 15 + ["full", "full", "large", "tainted", "selector"])
    for node in trial.nodes:
        cpu = node["status"]["allocatable"]["cpu"]
        cores = int(cpu.removesuffix("m")) // (1000 if "m" in cpu else 1)
        if trouble == "full" or (trouble == "crowded" and rng.random() < 0.65):
            for size in 1, cores - (1 if trouble == "full" else 2):
                wanted = {"cpu": size, "memory": rng.choice(["1Gi", "5Gi"])}
                trial.add_pod(node, wanted)["metadata"] |= owned_by("ReplicaSet", f"filler{size}")
        if trouble == "tainted":
            node["spec"]["taints"] = [POOL_TAINT | {"key": rng.choice(["team", "spot"])}]
    requests["memory"] = rng.choice(["1Gi", "4Gi", "8Gi"])
    if trouble == "large":
        requests |= rng.choice([{"cpu": "12"}, {"memory": "20Gi"}])
    if trouble == "selector":
        case.spec["nodeSelector"]["disk"] = "nvme"
    for each in of_kind(trial.objects, "RuntimeClass"):
        # Admission would refuse a pod whose selector contradicts its class's.
        for key, value in each.get("scheduling", {}).get("nodeSelector", {}).items():
            if case.spec["nodeSelector"].get(key, value) != value:
                del case.spec["nodeSelector"][key]
    trial.objects += case.replica(0)
    return trial


def the_pod(objects: Sequence[Object]) -> Object:
    return next(each for each in of_kind(objects, "Pod") if name_of(each) == POD)


def await_claims(oracle: Oracle, trials: Sequence[Trial]) -> None:
    oracle.start_claim_controllers()
    for trial in trials:
        spec = the_pod(trial.objects)["spec"]
        made = [f"{POD}-{each['name']}" for each in spec.get("volumes", []) if "ephemeral" in each]
        oracle.claims.until(trial.namespace, lambda claims, made=made: claims.keys() >= set(made))
        if of_kind(trial.objects, "ResourceClaimTemplate"):
            oracle.pods.until(
                trial.namespace,
                lambda pods: POD in pods and pods[POD]["status"].get("resourceClaimStatuses"),
            )


def observe(trials: Sequence[Trial]) -> list[Observed]:
    with oracle_for(trials) as oracle:
        await_claims(oracle, trials)
        stored = oracle.stored()
        oracle.restart_scheduler()
        decided = [oracle.decision(the_pod(stored[each.name])) for each in trials]
    # The scheduler's message counts the nodes of the other trials too.
    nodes = {each.name: of_kind(stored[each.name], "Node") for each in trials}
    return [
        Observed(
            trial,
            stored[trial.name]
            + [each for name in nodes if name != trial.name for each in nodes[name]],
            decision,
        )
        for trial, decision in zip(trials, decided, strict=True)
    ]


def scheduler_says(message: str) -> dict[str, int] | str:
    """Nodes by reason, or its words if it refused the pod as a whole."""
    text = message.partition(" nodes are available: ")[2].partition(". ")[0].removesuffix(".")
    if not text[0].isdigit():
        return text
    items = (each.partition(" ") for each in re.split(r", (?=\d)", text))
    return {reason: int(count) for count, _, reason in items}


def remedied(trial: Trial, remedy: Object) -> tuple[Trial, list[Object]]:
    """A copy with the remedy applied, but for its moves, which are returned."""
    copy = copy_of(trial, remedy["kind"].replace("_", ""))
    remedy = renamed(remedy, trial.name, copy.name)
    spec = the_pod(copy.objects)["spec"]
    spec["tolerations"] = spec.get("tolerations", []) + remedy.get("tolerations", [])
    for _ in range(remedy.get("nodes", 0)):
        add_copy_of_node(copy, remedy["like"])
    if smaller := remedy.get("requests"):
        shrink(copy, spec, smaller)
    if remedy.get("moves"):
        spec["schedulingGates"] = [{"name": "example.com/moves"}]
    return copy, remedy.get("moves", [])


def shrink(trial: Trial, spec: Object, totals: Object) -> None:
    """A remedy gives the whole pod's requests. All but the overhead goes to its first container."""
    classes = of_kind(trial.objects, "RuntimeClass")
    overheads = [each["overhead"]["podFixed"] for each in classes if "overhead" in each]
    for name, total in totals.items():
        left = Decimal(str(total)) - sum(number(each.get(name, "0")) for each in overheads)
        for index, each in enumerate(spec["containers"] + spec.get("initContainers", [])):
            for amounts in each["resources"]["requests"], each["resources"]["limits"]:
                if name in amounts:
                    amounts[name] = "0" if index else str(left)


def number(quantity: str) -> Decimal:
    digits = quantity.rstrip("mMi")
    return Decimal(digits) * {"": 1, "m": Decimal("0.001"), "Mi": 2**20}[quantity[len(digits) :]]


def apply(remedies: Sequence[tuple[Trial, list[Object]]]) -> list[str | None]:
    """Why each pod is still not bound."""
    trials = [trial for trial, _ in remedies]

    def one(trial: Trial, moves: list[Object]) -> str | None:
        if refused := oracle.make_moves(moves, stored[trial.name]):
            return refused
        waiting = the_pod(stored[trial.name])
        if moves:
            oracle.api.patch(waiting, {"spec": {"schedulingGates": None}})
        return refusal_of(oracle.decision(waiting))

    with oracle_for(trials) as oracle:
        await_claims(oracle, trials)
        stored = oracle.stored()
        oracle.restart_scheduler()
        return in_parallel(lambda each: one(*each), remedies)


@pytest.fixture(scope="module")
def answers() -> list[tuple[Observed, Object]]:
    observed = in_batches(observe, [random_pending(seed) for seed in seeds(36, 420)], 60)
    return [(each, each.answer()) for each in observed]


def test_a_pod_fits_if_and_only_if_the_scheduler_binds_it(answers):
    print(Counter(answer["reason"] for _, answer in answers))
    wrong = {
        each.trial.name: (answer["reason"], refusal_of(each.decided))
        for each, answer in answers
        if (answer["reason"] == "fits") != bool(node_of(each.decided))
    }
    assert not wrong


def test_nodes_by_reason_are_those_of_the_schedulers_message(answers):
    compared, wrong, reasons = 0, {}, Counter()
    for each, answer in answers:
        if message := refusal_of(each.decided):
            said = scheduler_says(message)
            if isinstance(said, str):
                agrees = (answer["refusal"] or "").startswith(said)
            else:
                agrees = answer["nodes_by_reason"] == said
                compared += 1
                reasons.update(said.keys())
            if not agrees:
                wrong[each.trial.name] = said, answer["refusal"] or answer["nodes_by_reason"]
    print(compared, "messages;", len(reasons), "reasons:", reasons)
    assert not wrong
    assert compared >= (300 if FULL else 20)


def test_each_remedy_gets_the_pod_bound(answers):
    given = [(each.trial, remedy) for each, answer in answers for remedy in answer["remedies"]]
    kinds = Counter(remedy["kind"] for _, remedy in given)
    print(kinds, "for", sum(bool(answer["remedies"]) for _, answer in answers), "pods")
    copies = [remedied(*each) for each in given]
    results = zip(copies, given, in_batches(apply, copies, 150), strict=True)
    assert not {copy.name: (remedy, why) for (copy, _), (_, remedy), why in results if why}
    assert kinds.keys() == {"toleration", "request", "move", "add_nodes"}
