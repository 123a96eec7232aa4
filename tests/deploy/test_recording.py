"""The recorded feed under `promtool test rules`: when it says 0, and when it says nothing."""

import pytest

from tests.deploy.promtool import check, held, replica

CPU = '{resource="cpu",unit="core"}'
SHAPE = '{vendor="nvidia",sku="l4",gpus_per_node="4",vram_mib="23034"}'
PROFILE = '{profile="llm"}'
SYNCED = {'clamped_values{reason="overcommitted"}': 0}
AVAILABLE = "shape:kube_inventory_available_gpus:min"


def recorded(name, labels, value, minute=1):
    """Expects this value, or with None, no series."""
    samples = [] if value is None else [{"labels": name + labels, "value": value}]
    return {"expr": name, "eval_time": f"{minute}m", "exp_samples": samples}


def fresh(figures, value, minute=1):
    return recorded(f"cluster:kube_inventory_{figures}_fresh:group", "{}", value, minute)


@pytest.fixture(scope="module")
def expect(render_rules, tmp_path_factory):
    rules = render_rules()

    def run(inputs, *expected):
        test = {"input_series": inputs, "promql_expr_test": expected}
        check(rules, tmp_path_factory.mktemp("feed"), test)

    return run


def test_pending_is_zero_without_pods_and_absent_when_stale(expect):
    figures = {
        f"cluster_allocatable{CPU}": 8,
        f"pending_requested{CPU}": held((1, 3), (2, None)),
        'stale{kind="pods"}': "0 0 1",
    }
    name = "cluster:kube_inventory_pending_requested:max"
    by_minute = enumerate([3, 0, None])
    expect(replica(figures), *(recorded(name, CPU, value, minute) for minute, value in by_minute))


@pytest.mark.parametrize(
    ("fault", "resources", "gpus", "fit"),
    [
        ({'stale{kind="persistentvolumes"}': 1}, 1, 1, 1),
        ({'stale{kind="resourceslices"}': 1}, 1, None, 1),
        ({'stale{kind="gpuclasses"}': 1}, 1, None, None),
        ({'synced{kind="gpuclasses"}': 0}, 1, None, None),
        ({'stale{kind="pods"}': 1}, None, None, None),
    ],
)
def test_figures_are_recorded_exactly_while_marked_fresh(expect, fault, resources, gpus, fit):
    figures = {
        f"cluster_available{CPU}": 1,
        f"shape_available_gpus{SHAPE}": 1,
        f"selected_shape_budget_gpus{SHAPE}": 1,
        f"fit_replicas{PROFILE}": 1,
        f"fit_replicas_after_preemption{PROFILE}": 1,
    }
    expect(
        replica(SYNCED | figures | fault),
        fresh("resources", resources),
        recorded("cluster:kube_inventory_available:min", CPU, resources),
        fresh("gpus", gpus),
        recorded(AVAILABLE, SHAPE, gpus),
        recorded("shape:kube_inventory_selected_budget_gpus:min", SHAPE, gpus),
        fresh("fit", fit),
        recorded("profile:kube_inventory_fit_replicas:min", PROFILE, fit),
        recorded("profile:kube_inventory_fit_replicas_after_preemption:min", PROFILE, fit),
    )


def test_a_shape_goes_once_no_fresh_replica_has_it_and_the_feed_stays_fresh(expect):
    prompt = {f"shape_available_gpus{SHAPE}": held((1, 4), (2, None))}
    lagging = {f"shape_available_gpus{SHAPE}": 8, 'stale{kind="nodes"}': "0 0 1"}
    expect(
        replica(SYNCED | prompt) + replica(SYNCED | lagging, instance="second"),
        *(recorded(AVAILABLE, SHAPE, value, minute) for minute, value in enumerate([4, 8, None])),
        fresh("gpus", 1, minute=2),
    )


def test_the_selected_shape_is_recorded_figure_by_figure(expect):
    figures = {"capacity": 40, "inventory": 44, "budget": 32, "available": 12}
    reported = {f"selected_shape_{name}_gpus{SHAPE}": gpus for name, gpus in figures.items()}
    expect(
        replica(reported | {"selected_shape_valid{}": 1}),
        recorded("cluster:kube_inventory_selected_shape_valid:min", "{}", 1),
        *(
            recorded(f"shape:kube_inventory_selected_{name}_gpus:min", SHAPE, gpus)
            for name, gpus in figures.items()
        ),
    )
