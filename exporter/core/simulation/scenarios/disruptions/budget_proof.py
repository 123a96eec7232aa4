"""Proves that the budgets let every pod go in the end, or that they cannot, in any order.

Each replacement is taken to find a node, which is proven elsewhere. It then gives back what the
eviction took, so one spare healthy pod lets any number go.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf

from exporter.core.model.disruption import Budget
from exporter.core.model.records import Kind, Pod
from exporter.core.simulation.bounds.expendable import is_expendable
from exporter.core.simulation.cluster.budgets import Budgets
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.cluster.node_changes import HOSTNAME
from exporter.core.simulation.cluster.pods import record_of
from exporter.core.simulation.cluster.workloads import restart_group, workload_name
from exporter.core.simulation.controllers.applied import Applied
from exporter.core.simulation.scenarios.baseline import has_room
from exporter.core.simulation.scenarios.disruptions.departures import Departures


class BudgetProof:
    def __init__(self, departures: Departures, applied: Sequence[Applied]) -> None:
        self.blocked: dict[str, str] = {}  # by the pod's key. One of them at least stays
        self.doubtful: list[str] = []  # keys of budgets
        self.paced: dict[Budget, dict[str, Pod]] = {}  # those pods cannot all go at once
        self.unmodelled: list[str] = []
        self._departures, self._fork = departures, departures.baseline.fork
        if not (departures.evicted or departures.disruption.rolled):
            return
        self._budgets = budgets = Budgets(self._fork)
        namespaces = dict.fromkeys(pod.namespace for pod in departures.evicted.values())
        self.unmodelled += (cause for each in namespaces for cause in budgets.unmodelled(each))
        if not self._fork.records(Kind.DISRUPTION_BUDGETS):
            return
        self._outdated = {key for each in applied for key in each.outdated()}
        self._spare_after = _spare_after_release(budgets, applied)
        self._go_anyway = self._outdated | self._deleted_with_others()
        leaving: dict[Budget, dict[str, Pod]] = {}
        for key, pod in departures.pods.items():
            found = budgets.of(pod)
            for budget in found:
                leaving.setdefault(budget, {})[key] = pod
            if len(found) > 1 and key in departures.evicted:
                self._refuse(found[0], {key: pod})
        for budget, pods in leaving.items():
            self._judge(budget, pods)
        self.doubtful += self._may_wait_for_each_other()
        if departures.disruption.rolled:
            self.doubtful += self._may_hold_new_pods(applied)

    def _deleted_with_others(self) -> set[str]:
        """The pods of a group or a failing Job of which one can go now. They need no eviction."""
        departures = self._departures
        units = {
            key: unit
            for key, pod in departures.pods.items()
            if (unit := restart_group(pod) or (key in departures.lost and workload_name(pod)))
        }
        going = {
            units[key]
            for key in units.keys() - departures.with_others.keys()
            if key not in departures.evicted or not self._budgets.refusal(departures.pods[key])
        }
        return {key for key, unit in units.items() if unit in going}

    def _refuse(self, budget: Budget, pods: dict[str, Pod]) -> None:
        for key, pod in pods.items():
            if key not in self._outdated and (refusal := self._budgets.refusal(pod)):
                if key in self._go_anyway:
                    self.doubtful.append(budget.key)
                else:
                    self.blocked[key] = refusal.message

    def _judge(self, budget: Budget, pods: dict[str, Pod]) -> None:
        departures = self._departures
        asked = {
            key: pod
            for key, pod in pods.items()
            if key in departures.evicted and key not in self._outdated
            if pod.started and not pod.terminating
        }
        if budget.sync_failed or not budget.expected_pods:  # its status stays as it is
            self._refuse(budget, asked)
            return
        ready = {key: pod for key, pod in asked.items() if pod.ready}
        unready = {key: pod for key, pod in asked.items() if not pod.ready}
        free = [key for key, pod in pods.items() if not pod.ready and key not in asked]
        spare = budget.current_healthy - budget.desired_healthy
        after = self._spare_after.get(budget, spare)
        if len(ready) > min(spare, after):
            self.paced[budget] = ready
        if budget.record.always_allows_unready or not unready:
            for_unready = -inf
        else:
            for_unready = 0 if budget.desired_healthy else 1

        # kubectl drains one node after another, so what a later one gives back may never come.
        one_node = len(departures.disruption.nodes) == 1
        worst = after - sum(pod.ready and not self._comes_back(key) for key, pod in pods.items())
        worst += one_node * sum(map(self._comes_back, free))
        if worst >= for_unready:
            worst += one_node * sum(map(self._comes_back, unready))
            if not ready or worst >= any(map(self._comes_back, ready)):
                return

        best = max(spare, after) + self._pending(budget) + any(k in self._outdated for k in pods)
        best += sum(key not in departures.lost for key in free)
        if budget in self._spare_after:  # the release's pods that are not Ready may yet start
            best += max(0, budget.expected_pods - budget.current_healthy)
        if best < for_unready:
            self._refuse(budget, asked)
        elif ready:
            best += sum(key not in departures.lost for key in unready)
            if best < 1:
                self._refuse(budget, ready)
            elif best < len(lost := [key for key in ready if key in departures.lost]):
                cause = f"the disruption budget {budget.key} lets only {best} go that stay away"
                self.blocked |= dict.fromkeys(set(lost) - self._go_anyway, cause)
        self.doubtful.append(budget.key)

    def _comes_back(self, key: str) -> bool:
        departures = self._departures
        if key in departures.lost or key in departures.stuck or key in departures.out_of_turn:
            return False
        return not is_expendable(self._fork, departures.pods[key].priority)

    def _pending(self, budget: Budget) -> int:
        """Its pods that may yet find a node."""
        departures = self._departures
        baseline, frees_room = departures.baseline, departures.disruption.rolled
        waiting = (
            baseline.waiting
            if frees_room
            else baseline.waiting_with_room + baseline.waiting_for_pools
        )
        pods = (p for each in waiting for key, p in each.pods.items() if key not in departures.pods)
        yet_to_make = (
            each.batch().count
            for each in baseline.neighbours
            if budget in self._budgets.of(record_of(each.pod.template))
            and (frees_room or has_room(self._fork, each.pod))
        )
        return sum(budget in self._budgets.of(pod) for pod in pods) + sum(yet_to_make)

    def _may_hold_new_pods(self, applied: Sequence[Applied]) -> Iterator[str]:
        """In a roll, a pod can become Ready on a node whose round is still to come."""
        departures = self._departures
        replaced = departures.replaced.values() if departures.disruption.rounds > 1 else ()
        waiting = (
            pod for each in departures.baseline.waiting_with_room for pod in each.pods.values()
        )
        # With what each adds to the healthy pods of its budget.
        new = [(pod, 1) for pod in (*replaced, *waiting) if not pod.ready]
        new += ((record_of(t), 0) for each in applied for t in each.templates if not t.daemon)
        for pod, more in new:
            for budget in (found := self._budgets.of(pod)):
                spare = self._spare_after.get(
                    budget, budget.current_healthy - budget.desired_healthy
                )
                frozen = budget.sync_failed or not budget.record.states_a_number
                if len(found) > 1 or frozen or spare + more < 1:
                    yield budget.key

    def _may_wait_for_each_other(self) -> Iterator[str]:
        """The other proofs take all old pods to be gone, but these wait for the first new ones."""
        departures, fork = self._departures, self._fork
        paced = {
            (budget, workload_name(pod)): (departures.templates[key], pod)
            for budget, pods in self.paced.items()
            for key, pod in pods.items()
            if key in departures.replaced
        }
        for (budget, name), (new, old) in paced.items():
            fork.checkpoint()
            terms = (*new.constraints.terms(), *old.constraints.anti_affinity)
            wide = [each for each in terms if each.topology_key != HOSTNAME]
            matchers = [PodMatcher(fork, new.namespace, (each,)) for each in wide]
            others = (pod for (_, of), (_, pod) in paced.items() if of != name) if wide else ()
            quotas = departures.baseline.quotas.of(new.namespace)
            if (
                new.constraints.affinity
                or any(each.selects(pod) for pod in others for each in matchers)
                or (quotas and new.requests != old.requests.amounts)
            ):
                yield budget.key


def release_changes(budgets: Budgets, applied: Sequence[Applied]) -> tuple[Counter[Budget], ...]:
    """By budget: how many more pods it expects, and has healthy, once the release is complete."""
    expected, healthy = Counter[Budget](), Counter[Budget]()
    for each in applied:
        if any(template.daemon for template in each.templates):
            continue
        outdated = each.outdated()
        for key, pod in each.running.items():
            for budget in () if pod.terminating else budgets.of(pod):
                expected[budget] -= 1
                healthy[budget] -= pod.ready or key not in outdated
        for template, pod_set in zip(each.templates, each.workload.pod_sets, strict=False):
            for budget in budgets.of(record_of(template)):
                expected[budget] += pod_set.count * each.workload.replicas
                healthy[budget] += pod_set.count * each.workload.replicas
    return expected, healthy


def _spare_after_release(budgets: Budgets, applied: Sequence[Applied]) -> dict[Budget, int]:
    expected, healthy = release_changes(budgets, applied)
    return {
        each: each.current_healthy
        + healthy[each]
        - each.record.desired_healthy(each.expected_pods + more)
        for each, more in expected.items()
    }
