"""What spares a large question its work must give what the long way gives."""

import os
from collections import Counter
from random import Random

from exporter.core.model.workloads import Release
from exporter.core.simulation.bounds.headroom import Headroom
from exporter.core.simulation.cluster.attachments import users_of
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios import check as check_module
from exporter.core.simulation.scenarios.baseline import Baseline
from exporter.core.simulation.scenarios.changes import Changes
from exporter.core.simulation.scenarios.check import Check
from exporter.core.simulation.scenarios.disruptions.check import check_of
from exporter.core.simulation.scenarios.disruptions.disruption import disruption_of
from exporter.core.simulation.scenarios.disruptions.fates import Fates
from exporter.core.simulation.scenarios.disruptions.plain_fates import PlainFates
from exporter.core.simulation.scenarios.disruptions.plain_outages import PlainOutages
from exporter.core.simulation.scheduler import scheduling
from exporter.core.simulation.scheduler.filters.volume_restrictions import claim_users
from exporter.core.simulation.scheduler.search import Search
from exporter.queries.check import check
from exporter.queries.losses import losses
from exporter.views.disruption_text import rounds
from tests.scheduling.asking import (
    HOST,
    ZONE,
    apart,
    ask_check,
    beside,
    host,
    quota,
    release_of,
    report_of,
    running,
    spread,
    term,
)
from tests.scheduling.test_disruptions import budget
from tests.scheduling.test_every_order import World, random_shape
from tests.scheduling.test_scale_up import ONE_TYPE, member
from tests.support.objects import GPU, container, deleted
from tests.support.pools import node_pool, requirement
from tests.support.volume_objects import volume_at, volume_claim

TRIALS = int(os.environ.get("SHORTCUT_TRIALS", "6"))


def untidy_cluster(chance, nodes, cores):
    names = [f"n{index}" for index in range(nodes)]
    objects = [host(n, chance.randint(2, cores), "xyz"[i % 3]) for i, n in enumerate(names)]
    for app in (f"app{index}" for index in range(nodes // 2)):
        port = [{"containerPort": 80, "hostPort": 80}]
        rules = chance.choice(
            [
                *[{}] * 4,
                {"owner": "StatefulSet"},
                {"owner": None},
                {"containers": [container("app", {"cpu": 1}, ports=port)]},
                {"affinity": apart(term(chance.choice([app, "app0"]), HOST))},
                {"affinity": apart(term(chance.choice([app, "app1"]), ZONE))},
                {"affinity": beside(term("app0", ZONE))},
                {"topologySpreadConstraints": [spread(app, ZONE)]},
                {"topologySpreadConstraints": [spread("app0", chance.choice([HOST, ZONE]))]},
                {"nodeSelector": {ZONE: "x"}},
                {"tolerations": [{"operator": "Exists"}]},
                {"schedulerName": "other"},
            ]
        )
        size = {"cpu": chance.choice([1, 1, 2, 4]), "priority": chance.choice([0, 0, 10])}
        for index, on in enumerate(chance.sample([*names, None], chance.randint(1, 5))):
            made = running(f"{app}-{index}", on, **size, **rules)
            objects.append(deleted(made) if chance.random() < 0.05 else made)
        objects += [budget(app, maxUnavailable=1)] * (chance.random() < 0.4)
    if chance.random() < 0.3:
        used = sum(each["kind"] == "Pod" for each in objects)
        objects.append(quota({"count/pods": str(used + 2)}, {"count/pods": str(used)}))
    return objects


def gpu_nodes(chance, nodes, waiting=4):
    """With so many pods that wait for each."""
    for index in range(nodes):
        yield host(name := f"g{index}", 32, "xyz"[index % 3], {GPU: 4})
        if gpus := chance.randint(0, 3):
            yield running(f"serve{gpus}-{index}", name, requests={GPU: gpus})
    gpus = chance.randint(1, 4)
    yield from (running(f"train-{n}", None, requests={GPU: gpus}) for n in range(waiting * nodes))


def test_headroom_holds_in_every_order():
    proven = 0
    for seed in range(3 * TRIALS):
        chance = Random(seed)
        world = World(chance, chance.choice([6, 12]))
        baseline = Baseline(Fork(report := report_of(world.objects)))
        for apps in ("p", "p", "pq", "pq", "pq"):
            wanted = {random_shape(chance, app, apps): chance.randint(1, 2) for app in apps}
            release = release_of(report, [shape.manifest(n) for shape, n in wanted.items()])
            found = Check(baseline, release.workloads)
            if all(map(Headroom(found.start.fork, found.batches).suffices, found.batches)):
                proven += 1
                assert world.outcomes(wanted) == {sum(wanted.values())}, seed
    assert proven > TRIALS


def test_a_loss_is_as_its_own_check_has_it(monkeypatch):
    shortcut, unplayed, seen = PlainOutages.placed_anyway, {}, Counter()

    def noted(plain, departures):
        found = shortcut(plain, departures)
        unplayed[departures.disruption.outages[0].expressions[0].values[0]] = found
        return found

    monkeypatch.setattr(PlainOutages, "placed_anyway", noted)
    for seed in range(TRIALS):
        chance = Random(seed)
        report = report_of(
            [*untidy_cluster(chance, 18, chance.choice([6, 16, 64])), *gpu_nodes(chance, 9)]
        )
        for row in losses(report, [HOST, ZONE]).losses:
            changes = Changes(outage=(f"{row.label}={row.value}",))
            whole = check_of(Baseline(fork := Fork(report)), (), disruption_of(fork, changes), "")
            run, left_out = whole.first_run, unplayed[row.value]
            fates = Fates(whole.departures, run, is_short=whole._is_short).of(whole.departures.pods)
            troubled = Counter(each.fate for each in fates if each.fate != "placed")
            assert (row.verdict, row.fates) == (whole.verdict, troubled), seed
            for each in (run, whole._run(seed + 1)) if left_out else ():
                assert each.without_node.keys().isdisjoint(left_out), seed
            if left_out:
                seen["all" if len(left_out) == row.pods else "some"] += 1
    assert min(seen["all"], seen["some"]) > 2 * TRIALS


def zonal_cluster(chance):
    """Roomy, with pods that are spread over the zones or tied to one."""
    zones = chance.choice(["xy", "xyz", "wxyz"])
    zone_of = {f"n{index}": zones[index % len(zones)] for index in range(16)}
    objects = [host(name, chance.choice([32, 64]), zone) for name, zone in zone_of.items()]
    for app in (f"app{index}" for index in range(3)):
        more = chance.choice([*[{}] * 8, {"minDomains": 3}, {"nodeTaintsPolicy": "Honor"}])
        rule = spread(chance.choice([*[app] * 9, "app0"]), ZONE, chance.randint(1, 3), **more)
        rules = {"topologySpreadConstraints": [rule]} if chance.random() < 0.6 else {}
        rules |= {"owner": chance.choice([*["ReplicaSet"] * 3, "StatefulSet"])}
        for index, on in enumerate(chance.sample(list(zone_of), chance.randint(1, 10))):
            objects.append(
                running(f"{app}-{index}", on, priority=chance.choice([0] * 39 + [5]), **rules)
            )
    for index, on in enumerate(chance.sample(list(zone_of), chance.randint(0, 3))):
        claim = f"data-db-{index}"
        objects.append(volume_at(claim, "", "1Gi", ZONE, zone_of[chance.choice([on, on, "n0"])]))
        objects.append(volume_claim(claim, "", bound_to=claim))
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
        objects.append(running(f"db-{index}", on, owner="StatefulSet", volumes=volumes))
    if chance.random() < 0.4:  # it may add a node in a zone that has none
        pool = node_pool("p", ONE_TYPE, requirement(ZONE, "In", *chance.sample("vxyz", 2)))
        objects += pool, *member("m", "x")
    return [*objects, *gpu_nodes(chance, chance.choice([0, 3]), chance.choice([0, 0, 4]))]


def test_the_fates_of_whole_batches_are_those_of_a_run(monkeypatch):
    shortcut, seen = PlainFates.beside, Counter()

    def noted(*given):
        found = shortcut(*given)
        seen.update(set(found.values()) if found else ())
        return found

    for seed in range(4 * TRIALS):
        report = report_of(zonal_cluster(Random(seed)))
        monkeypatch.setattr(PlainFates, "beside", noted)
        short = losses(report, [ZONE])
        monkeypatch.setattr(PlainFates, "beside", lambda *given: None)
        assert short == losses(report, [ZONE]), seed
    assert min(seen["pinned"], seen["awaits_fencing"]) > TRIALS / 3


def test_a_run_is_the_same_if_the_scheduler_forgets_and_always_tries_to_preempt(monkeypatch):
    fates = Counter()
    for seed in range(TRIALS):
        chance = Random(seed)
        report = report_of(untidy_cluster(chance, 12, 6))
        changes = Changes(**{chance.choice(["without", "outage", "roll"]): (f"{ZONE}=x",)})
        short = check(report, Release(), changes)
        with monkeypatch.context() as patch:
            patch.setattr(Search, "evictions_may_open_a_domain", lambda search: True)
            patch.setattr(scheduling, "_CHANGES_FOLLOWED", 0)
            assert short == check(report, Release(), changes), seed
        fates.update(each.fate for each in short.displaced)
    assert min(fates["placed"], fates["no_room"] + fates["pinned"]) > TRIALS / 2


def test_a_huge_maybe_is_played_once_and_says_so(monkeypatch):
    objects = [host(name, labels={"pool": "p"}) for name in "ab"]
    objects += (running(f"web-{name}", name, 3) for name in "ab")  # each must wait for a new node
    usual = ask_check(objects, roll=("pool=p",))
    assert (usual.verdict, usual.replays.run, usual.roll.least_surge) == ("maybe", 20, 1)
    monkeypatch.setattr(check_module, "MOST_REPLAYED_PODS", 1)
    huge = ask_check(objects, roll=("pool=p",))
    assert (huge.verdict, huge.replays, huge.displaced) == ("maybe", None, usual.displaced)
    assert huge.depends_on == [
        *usual.depends_on,
        "its size: with over 1 pods to place, it was not replayed",
    ]
    assert "too many pods to seek the least surge" in rounds(huge)[1]


def test_the_two_rules_on_claims_keep_their_cached_users_apart():
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    fork = Fork(report_of([host("a"), running("db-0", "a", volumes=volumes)]))
    assert claim_users(fork) == {"default/data": 1}
    assert [key for _, key, _ in users_of(fork, {("default", "data")})] == ["default/db-0"]
