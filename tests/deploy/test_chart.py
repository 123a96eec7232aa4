"""What the chart renders, and that the files derived from it are current."""

import json
import re
import subprocess
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from deploy.permissions import permission_files
from deploy.render import CHART, ROOT, dashboard_files, helm_template, manifest_files
from exporter import __version__
from exporter.sources.files.config import load_config
from tests.support.objects import pod
from tests.support.programs import program
from tests.support.prometheus import Prometheus

ON = {"enabled": True}
OPTIONS = ("serviceMonitor", "prometheusRule", "dashboards", "networkPolicy", "podDisruptionBudget")
EVERYTHING = dict.fromkeys(OPTIONS, ON)
VALUES = yaml.safe_load((CHART / "values.yaml").read_text())
HASH = "$2y$04$" + "a" * 21 + "." + "a" * 31


def of_kind(kind, values, **options):
    return [item for item in helm_template(values, **options) if item["kind"] == kind]


def pod_template(values):
    [deployment] = of_kind("Deployment", values)
    return deployment["spec"]["template"]


@pytest.mark.parametrize("derive", [permission_files, dashboard_files, manifest_files])
def test_derived_files_are_current(derive):
    outdated = [path.name for path, text in derive().items() if path.read_text() != text]
    assert not outdated, "run `python -m deploy.render`"


def test_helm_lint_is_clean():
    options = [f"--set={key}.enabled=true" for key in OPTIONS]
    command = [program("helm"), "lint", "--strict", CHART, *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_prometheus_loads_the_plain_scrape_config_and_rules(tmp_path):
    folder = ROOT / "deploy" / "prometheus"
    config = yaml.safe_load((folder / "scrape.yaml").read_text())
    rule_files = [folder / name for name in config["rule_files"]]
    with Prometheus(tmp_path, config["scrape_configs"], rule_files) as prometheus:
        rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
    alerts = [rule["name"] for rule in rules if rule["type"] == "alerting"]
    assert alerts == [name for name, alert in VALUES["alerts"].items() if alert["enabled"]]


def test_the_chart_runs_this_version():
    assert pod_template({})["spec"]["containers"][0]["image"].endswith(f":{__version__}")


def test_the_image_locks_the_build_backend():
    requires = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    lock = (ROOT / "deploy" / "build-requirements.lock").read_text()
    pins = dict(re.findall(r"^(\S+)==(\S+).*\n +--hash=", lock, re.MULTILINE))
    for requirement in map(Requirement, requires):
        assert pins[requirement.name] in requirement.specifier, "run .ci/lock"
    calls = re.findall(r"bin/pip .*", (ROOT / "Dockerfile").read_text().replace("\\\n", ""))
    steps = [step for call in calls for step in call.split("&&") if "bin/pip" in step]
    assert steps
    assert [step for step in steps if not re.search("--require-hashes|--no-index", step)] == []


@pytest.mark.parametrize(
    ("address", "listen"),
    [("", ":9781"), ("10.0.0.1", "10.0.0.1:9781"), ("::", "[::]:9781"), ("[::1]", "[::1]:9781")],
)
def test_an_ipv6_address_is_bracketed_once(address, listen):
    [container] = pod_template({"listenAddress": address})["spec"]["containers"]
    assert f"--listen={listen}" in container["args"]


def test_a_digest_wins_over_the_tag():
    digest = "sha256:" + "0" * 64
    pod = pod_template({"image": {"repository": "mine/app", "tag": "1", "digest": digest}})
    assert pod["spec"]["containers"][0]["image"] == f"mine/app@{digest}"


def test_every_render_is_the_same():
    """Argo CD would otherwise never be in sync."""
    values = EVERYTHING | {"commonLabels": dict.fromkeys("abcdef", "x")}
    assert json.dumps(helm_template(values)) == json.dumps(helm_template(values))


def test_each_object_fits_the_annotation_that_kubectl_apply_keeps():
    assert max(len(json.dumps(item)) for item in helm_template(EVERYTHING)) < 256 * 1024


def test_dashboard_config_maps_hold_the_dashboards():
    maps = of_kind("ConfigMap", {"dashboards": ON | {"namespace": "grafana"}})
    shipped = {
        name: json.loads(text)
        for item in maps
        if item["metadata"]["labels"].get("grafana_dashboard") == "1"
        and item["metadata"]["namespace"] == "grafana"
        for name, text in item["data"].items()
    }
    paths = list((ROOT / "dashboards").glob("*.json"))
    assert len(paths) >= 6
    assert shipped == {f"kube-inventory-{p.name}": json.loads(p.read_text()) for p in paths}


def test_the_service_monitor_finds_the_service_and_keeps_our_labels():
    selected = ON | {"labels": {"release": "stack"}}
    rendered = helm_template({"serviceMonitor": selected, "prometheusRule": selected}, "other")
    by_kind = {item["kind"]: item for item in rendered}
    monitor, service = by_kind["ServiceMonitor"]["spec"], by_kind["Service"]
    pod = by_kind["Deployment"]["spec"]["template"]
    [endpoint] = monitor["endpoints"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    assert endpoint["honorLabels"] is True
    assert service["metadata"]["labels"][monitor["jobLabel"]] == "kube-inventory"
    for kind in ("ServiceMonitor", "PrometheusRule"):
        assert by_kind[kind]["metadata"]["labels"]["release"] == "stack"


def test_pods_restart_for_what_a_running_exporter_cannot_take_up():
    def checksum(**values):
        return pod_template(values)["metadata"]["annotations"]["checksum/config"]

    alice = checksum(web={"basicAuthUsers": {"alice": HASH}})
    assert checksum(config={"nodeSeries": "gpu"}) == checksum() != alice
    assert checksum(web={"basicAuthUsers": {"bob": HASH}}) == alice


def test_the_exporter_finds_a_profiles_manifest_beside_the_config(tmp_path):
    values = {
        "config": {"failureDomains": ["zone"], "profiles": [{"name": "a", "manifest": "a.yaml"}]},
        "profileManifests": {"a.yaml": yaml.safe_dump(pod("a", {"cpu": 3}))},
    }
    [mounted] = of_kind("ConfigMap", values)
    for name, text in mounted["data"].items():
        (tmp_path / name).write_text(text)
    settings = load_config(tmp_path / "config.yaml")
    assert settings.failure_domains == ("zone",)
    assert settings.profiles[0].workload.pod_sets[0].template.requests["cpu"] == 3


def test_the_api_can_be_limited_or_switched_off():
    def flags(**api):
        return set(pod_template({"api": api})["spec"]["containers"][0]["args"])

    assert flags(enabled=False) - flags() == {"--no-api"}
    assert flags(maxSimulations=1) - flags() == {"--max-simulations=1"}


def test_the_page_and_the_api_are_public_only_on_request():
    def flags(**web):
        return set(pod_template({"web": web})["spec"]["containers"][0]["args"])

    assert flags(public=True) - flags() == {"--public"}


def test_the_container_is_locked_down():
    [container] = pod_template({})["spec"]["containers"]
    assert container["securityContext"]["readOnlyRootFilesystem"] is True
    writable = [
        mount["mountPath"] for mount in container["volumeMounts"] if not mount.get("readOnly")
    ]
    assert writable == ["/tmp"]


def test_each_optional_kind_has_its_switch():
    def granted(**kinds):
        [role] = of_kind("ClusterRole", {"rbac": {"optionalKinds": kinds}})
        return {resource for rule in role["rules"] for resource in rule["resources"]}

    optional = VALUES["rbac"]["optionalKinds"]
    assert granted(**dict.fromkeys(optional, False)) == {"nodes", "pods"}
    assert granted() - granted(gpuclasses=False) == {"gpuclasses"}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"replicaCount": 2}, "replicaCount"),
        ({"alerts": {"KubeInventoryDwon": ON}}, "KubeInventoryDwon"),
        ({"alerts": {"KubeInventoryDown": {"for": "10 minutes"}}}, "KubeInventoryDown"),
        ({"alerts": {"KubeInventoryStorageNearlyFull": {"threshold": 90}}}, "threshold"),
        ({"web": {"basicAuthUsers": {"alice": "plain"}}}, "basicAuthUsers"),
        ({"config": {"failureDomains": "zone"}}, "failureDomains"),
        ({"config": {"profiles": [{"name": "a", "manifest": "a.yaml"}]}}, "profileManifests lacks"),
        ({"profileManifests": {"config.yaml": ""}}, "config.yaml"),
        ({"web": {"clientCaSecret": "ca"}}, "needs web.tlsSecret"),
        ({"web": {"tlsSecret": "tls"}, "serviceMonitor": ON}, "needs serviceMonitor.tlsConfig"),
        ({"serviceAccount": {"create": False}}, "serviceAccount.name is needed"),
    ],
)
def test_bad_values_are_refused_by_name(values, cause):
    with pytest.raises(ValueError, match=cause):
        helm_template(values)


def test_no_label_of_an_alert_can_be_overwritten():
    """Two subjects would get the same labels, which fails the whole rule."""
    rules = (CHART / "rules" / "alerts.yaml").read_text()
    clauses = re.findall(r"\b(?:by|group_left) \(([^)]*)\)", rules)
    labels = set(re.findall(r"\w+", " ".join(clauses)))
    assert {"cluster", "group", "wanted"} < labels
    labels -= {"job", "instance"}  # only a step on the way
    subjects = re.findall(r"^  subject: (.+)", rules, re.MULTILINE)
    labels -= set(" ".join(subjects).split())  # kept under another name
    with pytest.raises(ValueError, match="schema") as refusal:
        helm_template({"prometheusRule": {"alertLabels": dict.fromkeys(labels, "infra")}})
    assert {label for label in labels if f"'{label}'" not in str(refusal.value)} == set()


def test_values_reused_from_a_chart_without_an_alert_get_the_flag_that_helps():
    values = {"prometheusRule": {"enabled": True}, "alerts": {"KubeInventoryNeverAdmitted": None}}
    with pytest.raises(ValueError, match=r"NeverAdmitted is missing.*--reset-then-reuse-values"):
        helm_template(values)


def test_every_alert_has_a_runbook_with_its_defaults_and_a_command():
    text = (ROOT / "docs" / "alerts.md").read_text()
    sections = dict(re.findall(r"^### (\w+)\n(.*?)(?=^##|\Z)", text, re.MULTILINE | re.DOTALL))
    sources = yaml.safe_load((CHART / "rules" / "alerts.yaml").read_text())
    assert list(sections) == list(VALUES["alerts"]) == [source["alert"] for source in sources]
    for name, alert in VALUES["alerts"].items():
        assert "```sh\n" in sections[name], name
        assert f"(#{name.lower()}) | {alert['for']} | {alert['severity']} |" in text


@pytest.mark.parametrize(("source", "page"), [("recording", "queries"), ("review", "review")])
def test_every_recording_rule_is_documented(source, page):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    rules = yaml.safe_load((CHART / "rules" / f"{source}.yaml").read_text())
    assert set(re.findall(r"\w+:kube_inventory_\w+:\w+", text)) == {r["record"] for r in rules}
