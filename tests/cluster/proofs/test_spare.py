"""All that `show spare` names is drained by kubectl, and every pod must run again."""

from exporter.core.simulation.scenarios import spare
from tests.cluster.proofs.disruptions.clusters import random_scenario
from tests.cluster.proofs.disruptions.observing import Observer, app
from tests.cluster.proofs.product import ask
from tests.cluster.proofs.trials import of_kind, seeds

EXPENDABLE = "spare"  # the label `app` of the placeholders


def test_the_spare_nodes_can_be_drained(running_cluster, monkeypatch):
    observer = Observer(running_cluster, [random_scenario("without", n) for n in seeds(4, 40)])
    moved = 0
    for number, each in enumerate(observer.observed):
        with monkeypatch.context() as patch:
            if number % 4 == 3:  # as on a large cluster
                patch.setattr(spare, "WORK_OF_CHECKS", 0)
            answer = ask(each.before, "show", "spare")
        each.scenario.nodes = [row["node"] for row in answer["nodes"]]
        each.scenario.force = False
        assert answer["pods"] == len(each.on(each.scenario.nodes, of_kind(each.before, "Pod")))
        moved += answer["pods"]
    observer.without()

    wrong = {}
    for each in observer.observed:
        short = (each.now_pending() + each.now_missing()).keys() - {EXPENDABLE}
        left = list(map(app, each.on(each.scenario.nodes)))
        if short or left or each.kubectl_refused or each.failed_job:
            wrong[each.scenario.trial.name] = each.scenario.nodes, short, left
    print(sum(len(each.scenario.nodes) for each in observer.observed), "nodes,", moved, "pods")
    assert not wrong
    assert moved
