"""No page is over 200 KB, at 5,000 nodes with too much of everything and the longest names."""

from exporter.core.model.workloads import Release
from exporter.core.simulation.scenarios.changes import Changes
from exporter.core.simulation.scenarios.fit import ProfileCounter
from exporter.queries.answer import Dated
from exporter.queries.check import check
from exporter.queries.drains import drains
from exporter.queries.explain_pod import explain_pod
from exporter.queries.fit import fit_summaries, fits_on_node
from exporter.queries.losses import losses
from exporter.queries.pages import PAGES, PageContext, explained_pod
from exporter.queries.pending import pending
from exporter.queries.queues import queues
from exporter.queries.status import status
from exporter.views.page.pages import Frame
from tests.core.model import Model
from tests.support.gpu_objects import gfd, gpu_class
from tests.support.kueue import group, pod_set, queue, workload
from tests.support.objects import GPU, node, pod, volume
from tests.views.page_cluster import ZONE, owned


def name(start, number, length=253):
    return f"{start}-{number:04}-".ljust(length, "x")


RESOURCES = {f"{name('vendor', each)}/{name('thing', each, 63)}": 1 for each in range(30)}
CROWDED, TEAM = name("node", 0), name("team", 0, 63)


def crowded_cluster():
    for each in range(5000):
        labels = gfd(name("Model", each % 200, 63)) | {"karpenter.sh/nodepool": name("pool", 0, 63)}
        many = each < 60
        if many:
            labels[ZONE] = name("zone", each, 63)
        taints = [
            {"key": key, "value": "v" * 63, "effect": "PreferNoSchedule"}
            for key in RESOURCES
            if many
        ]
        resources = {GPU: 8} | (RESOURCES if many else {})
        yield node(name("node", each), resources, labels=labels, taints=taints)
        team = name("team", each % 1000, 63)
        yield pod(name("over", each), {GPU: 9}, node=name("node", each), namespace=team)
    for each in range(250):
        requests = {"cpu": "1m", "memory": "1234567"} | RESOURCES
        held = owned(pod(name("held", each), requests, node=CROWDED, namespace=TEAM))
        held["metadata"]["ownerReferences"][0] |= {
            "name": name("owner", each % 40),
            "uid": str(each % 40),
        }
        yield held
        yield pod(name("waiting", each), requests | {GPU: 1}, namespace=TEAM)
        yield volume(name("volume", each), name("class", each), "1Gi")
        yield gpu_class(name("class", each), GPU)
        tier, named = name("flavor", each), name("queue", each)
        yield from queue(named, group(**{tier: 1}), cohortName=name("cohort", 0), namespace=TEAM)
        yield workload(name("queued", each), named, pod_set(requests), namespace=TEAM)


def test_no_page_is_over_200_kb():
    profiles = [
        {"name": name("profile", each), "requests": RESOURCES, "minReplicas": 99}
        for each in range(55)
    ]
    objects = list(crowded_cluster())
    model = Model(*objects, profiles=profiles[:1], failureDomains=[ZONE])
    report, counter = model.inventory.report(), ProfileCounter()
    # What takes long on all nodes, and gives as many rows on 60 of them, is worked out on those.
    few = Model(*objects[:120], *objects[10_000:], profiles=profiles).inventory.report()
    fits, on_node = fit_summaries(few, counter), fits_on_node(few, CROWDED, counter)
    waiting, lost = Dated(pending(report), 0), Dated(losses(few, [ZONE]), 0)
    blocked, queued = Dated(drains(report), 0), Dated(queues(report), 0)
    resource = next(iter(RESOURCES))

    frame = Frame("/pods/a/b", status(model.health), True, waiting, lost, blocked, queued)

    def page(template, named="", counted=fits, **query):
        [found] = [each for each in PAGES if each.template == template]
        context = PageContext(
            report, named, waiting.value, lost.value, lambda _: counted, blocked.value, queued.value
        )
        given = found.parse(query)
        return frame.draw(template, given, **found.ask(context, given))

    checked = check(few, Release(), Changes(without=(CROWDED,)))
    drawn = {each.template: page(each.template) for each in PAGES if "{" not in each.path} | {
        "more columns": page("nodes", resource=resource, sort=list(RESOURCES)[1]),
        "node": page("node", CROWDED, on_node),
        "namespaces": page("namespaces", sort=resource),
        "namespace": page("namespace", TEAM),
        "pod": frame.draw("pod", **explained_pod(explain_pod(report, TEAM, name("waiting", 0)))),
        "profile": page("profile", name("profile", 0)),
        "check": frame.checked({"manifest": "#" * 60_000}, checked),
    }
    sizes = {page: len(markup.encode()) for page, markup in drawn.items()}
    assert {page: size for page, size in sizes.items() if size > 200_000} == {}
    assert "1 to 50 of 5,000 nodes" in drawn["profile"]
    assert "1 to 50 of 250 pods" in drawn["pending"]
    assert "1 to 50 of 250 Workloads" in drawn["queues"]
    assert "1 to 50 of 55 profiles" in drawn["profiles"]
    assert "1 to 50 of 5,000 blockers" in drawn["drains"]
    assert "1 to 50 of 251 pods" in drawn["check"]
    assert "1 to 50 of 60 domains" in drawn["losses"]
    assert "1 to 50 of 1,000 namespaces" in drawn["namespaces"]
