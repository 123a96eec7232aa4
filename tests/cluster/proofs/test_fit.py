"""Replicas are submitted one by one until the scheduler or admission refuses the next."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pytest

from exporter.core.simulation.scheduler.filters import claim_limits, framework, truncated_pods
from tests.cluster.proofs.cases import RULES, Case, random_case
from tests.cluster.proofs.oracle import (
    TIMEOUT,
    Oracle,
    in_batches,
    in_parallel,
    node_of,
    oracle_for,
)
from tests.cluster.proofs.product import ask
from tests.cluster.proofs.trials import FULL, manifest, name_of, of_kind, seeds
from tests.support.api import ApiError
from tests.support.objects import GPU, Object, pod
from tests.support.processes import eventually

QUOTA_TRIED_TO = 12


@dataclass
class Observed:
    case: Case
    objects: list[Object]
    bound: int
    admitted: int | None  # if a quota refused the next
    submitted: int


def observe(cases: Sequence[Case]) -> list[Observed]:
    with oracle_for([case.trial for case in cases]) as oracle:
        oracle.start_claim_controllers("resourcequota")
        await_quotas(oracle)
        stored = oracle.stored()
        oracle.restart_scheduler()
        counts = in_parallel(partial(fill, oracle), cases)
    return [
        Observed(case, stored[case.trial.name], *count)
        for case, count in zip(cases, counts, strict=True)
    ]


def await_quotas(oracle: Oracle) -> None:
    """Admission sees quotas through one watch: once it enforces the newest, it has them all."""

    def counted() -> bool:
        quotas = oracle.api.list("v1", "ResourceQuota")
        return all(
            each["status"].get("used", {}).keys() == each["spec"]["hard"].keys() - {GPU}
            for each in quotas  # a bare extended resource is accepted, and never counted
        )

    def enforced() -> bool:
        try:
            oracle.api.dry_run(pod("refused"))
        except ApiError as error:
            return "exceeded quota" in str(error)
        return False

    eventually(counted, TIMEOUT, interval=0.5)
    oracle.api.create(manifest("v1", "ResourceQuota", "last", spec={"hard": {"pods": "0"}}))
    eventually(enforced, TIMEOUT)


def fill(oracle: Oracle, case: Case) -> tuple[int, int | None, int]:
    has_quota = bool(of_kind(case.trial.objects, "ResourceQuota"))
    bound = 0
    for number in itertools.count():
        if bound < number and (not has_quota or number >= QUOTA_TRIED_TO):
            break
        replica = case.replica(number)
        try:
            created = (
                create_within_quota(oracle, case, replica)
                if has_quota
                else oracle.api.create(*replica)
            )
        except ApiError as error:
            assert error.status in (403, 422), error
            return bound, number if "quota" in str(error) else None, number
        if bound == number:
            bound += bool(node_of(oracle.decision(created)))
    return bound, None, number


def create_within_quota(oracle: Oracle, case: Case, replica: list[Object]) -> Object:
    """A claim that a quota refuses to a controller raises no error here, so each is tried first."""
    api, namespace = oracle.api, case.trial.namespace
    *claims, made = replica
    for each in made["spec"].get("volumes", []):
        if template := each.get("ephemeral", {}).get("volumeClaimTemplate"):
            claims.append(
                manifest(
                    "v1",
                    "PersistentVolumeClaim",
                    f"{name_of(made)}-{each['name']}",
                    namespace,
                    **template,
                )
            )
    templates = of_kind(case.trial.objects, "ResourceClaimTemplate")
    for each in templates:
        api.dry_run(
            each
            | {"kind": "ResourceClaim", "metadata": {"name": "tried", "namespace": namespace}}
            | each["spec"]
        )
    api.dry_run(made)
    for each in claims:
        api.dry_run(each)
    created = api.create(*replica)
    oracle.claims.until(namespace, lambda found: all(name_of(each) in found for each in claims))
    if templates:
        oracle.pods.until(
            namespace,
            lambda pods: pods.get(name_of(made), {}).get("status", {}).get("resourceClaimStatuses"),
        )
    return created


def predict(observed: Observed, without: str = "") -> Object:
    case = observed.case
    causes = case.rules[without].causes if without else []
    gone = {(each["kind"], name_of(each)) for each in causes}
    objects = [each for each in observed.objects if (each["kind"], name_of(each)) not in gone]
    return ask(objects, "fit", manifests=[case.manifest(without)])


def bounds(answer: Object) -> tuple[int, int]:
    """The least and the most that it says will run."""
    least, most, quota = (
        answer["replicas_at_least"] or 0,
        answer["replicas"],
        answer["quota_replicas"],
    )
    return (least, most) if quota is None else (min(least, quota), min(most, quota))


def is_exact(answer: Object) -> bool:
    return answer["replicas_at_least"] == answer["replicas"]


def agrees(observed: Observed, answer: Object) -> bool:
    least, most = bounds(answer)
    quota = answer["quota_replicas"]
    if observed.admitted is None:
        quota_agrees = quota is None or quota >= observed.submitted
    else:
        quota_agrees = quota == observed.admitted
    return quota_agrees and least <= observed.bound <= most


@pytest.fixture(scope="module")
def observations() -> list[Observed]:
    chosen = list(seeds(70, 840))
    if FULL:  # these two decide least often, so they get more turns
        for rule, turns in ("LimitRange", 90), ("ResourceQuota", 20):
            chosen += range(840, 9999)[list(RULES).index(rule) :: len(RULES)][:turns]
    return in_batches(observe, [random_case(seed) for seed in chosen], 140)


@pytest.fixture(scope="module")
def answers(observations) -> list[tuple[Observed, Object]]:
    return [(each, predict(each)) for each in observations]


def test_a_count_is_what_the_scheduler_binds_and_a_range_holds_it(answers):
    wrong = {
        each.case.trial.name: (list(each.case.rules), each.bound, each.admitted, answer)
        for each, answer in answers
        if not agrees(each, answer)
    }
    print(len(answers), "predictions;", sum(each.bound for each, _ in answers), "pods bound")
    print(sum(each.admitted is not None for each, _ in answers), "met a quota")
    assert not wrong


def test_nine_counts_in_ten_are_exact(answers):
    exact = sum(is_exact(answer) for _, answer in answers)
    print(exact, "exact;", sum(bool(answer["unmodelled"]) for _, answer in answers), "marked")
    assert exact >= 0.9 * len(answers)


def test_every_rule_decides_some_counts(answers):
    """A rule decides a count if the range without it would not hold what was bound."""
    decided = Counter()
    for each, _ in answers:
        for rule in each.case.rules:
            least, most = bounds(predict(each, without=rule))
            decided[rule] += not least <= each.bound <= most
    print(dict(decided))
    assert min(decided[rule] for rule in RULES) >= (50 if FULL else 2), decided


@pytest.mark.parametrize(
    ("filters", "prepare"),
    [
        pytest.param(filters, prepare, id=prepare.__module__.rpartition(".")[2])
        for filters in ("ELIGIBILITY_FILTERS", "FILTERS")
        for prepare in getattr(framework, filters)
        if prepare not in (truncated_pods.prepare, claim_limits.prepare)  # not the scheduler's
    ],
)
def test_the_proof_fails_without_any_one_filter(answers, monkeypatch, filters, prepare):
    others = [each for each in getattr(framework, filters) if each is not prepare]
    monkeypatch.setattr(framework, filters, others)
    right = (each for each, answer in answers if agrees(each, answer))
    # A pod with no rule left for its nodes is an error, which fails the proof too.
    with pytest.raises((AssertionError, ValueError)):
        assert all(agrees(each, predict(each)) for each in right)
