import json

import pytest

from deploy.render import helm_template
from tests.support.programs import program


@pytest.fixture(scope="session", autouse=True)
def helm():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HELM", str(program("helm")))
        yield


@pytest.fixture(scope="session")
def render_rules(tmp_path_factory):
    """Renders the chart's PrometheusRule with these values into a rule file."""

    def render(**values):
        values["prometheusRule"] = {"enabled": True} | values.get("prometheusRule", {})
        [rule] = [item for item in helm_template(values) if item["kind"] == "PrometheusRule"]
        path = tmp_path_factory.mktemp("rules") / "rules.yaml"
        path.write_text(json.dumps(rule["spec"]))
        return path

    return render


@pytest.fixture(scope="session")
def every_rule(render_rules):
    return render_rules(alerts={"KubeInventoryShapeCapacityDropped": {"enabled": True}})


@pytest.fixture(scope="session")
def every_alert(render_rules):
    """Without the recording rules, which no alert reads and promtool would evaluate each minute."""
    return render_rules(
        alerts={
            "KubeInventoryShapeCapacityDropped": {"enabled": True},
            "KubeInventoryBudgetBlocksDrains": {"for": "30m"},  # its hours have a test of their own
        },
        prometheusRule={"recordingRules": False},
    )
