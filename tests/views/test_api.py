"""The JSON API of a running `serve`, and `--exporter`."""

import json
import subprocess
import sys
from pathlib import Path

import bcrypt
import pytest

from exporter.queries.registry import QUESTIONS
from tests.support.exporter import serve
from tests.support.objects import listing, node, pod
from tests.support.processes import free_port, loopback
from tests.views.hostile import OBJECTS, TEXT
from tests.views.in_process import command

GOLDEN = Path(__file__).parents[1] / "golden"
SOURCE = ("--from", GOLDEN / "cluster.yaml", "--config", GOLDEN / "config.yaml")
SOURCE += ("--from", GOLDEN.with_name("cases") / "queues" / "who-waits-and-why.yaml")
MANIFEST = GOLDEN / "deployment.yaml"
ROUTES = {
    "GET overview?selector=pool%3Dtraining": "show -l pool=training",
    "GET nodes?sort=cpu&reverse=true&label-columns=pool": "show nodes --sort cpu --reverse -L pool",
    "GET nodes/kai": "explain kai",
    "GET gpus": "show gpus",
    "GET shapes": "show shapes",
    "GET shape?gpus-per-node=2&total-gpus=1": "shape --gpus-per-node 2 --total-gpus 1",
    "GET classes": "show classes",
    "GET pools": "show pools",
    "GET storage": "show storage",
    "GET namespaces?sort=cpu": "show namespaces --sort cpu",
    "GET request?class=a10": "request --class a10",
    "GET fit/trainer?priority=9": "fit --profile trainer --priority 9",
    "POST fit?request=cpu%3D1&request=memory%3D1Gi": "fit --request cpu=1 --request memory=1Gi",
    "POST fit?tolerate=team": "fit --tolerate team -f MANIFEST",
    "POST check?namespace=shop": "check -n shop -f MANIFEST",
    "GET pending": "show pending",
    "GET pods/batch/waiting": "explain pod/batch/waiting",
    "GET queues": "show queues",
    "GET workloads/default/head": "explain workload/default/head",
    "GET losses": "show losses",
    "GET drains": "show drains",
    "GET holders?by=label:team": "show holders --by label:team",
    "GET spare": "show spare",
}


@pytest.fixture(scope="module")
def server():
    with serve(*SOURCE) as running:
        yield running


def ask(server, route, **options):
    method, path = route.split()
    return loopback.request(method, f"{server.url}/api/v1/{path}", **options)


def test_an_empty_namespace_is_no_filter(server):
    everything = ask(server, "GET pending").json()
    assert everything["pods"]
    assert ask(server, "GET pending?namespace=").json() == everything


def test_every_question_is_compared_with_its_command():
    asked = {(route.split("?")[0].split("/")[0], "/" in route.split("?")[0]) for route in ROUTES}
    assert asked == {(f"{q.method} {q.path.split('/')[0]}", "/" in q.path) for q in QUESTIONS}


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_equals_its_command_here_and_through_the_exporter(server, route):
    words = [MANIFEST if word == "MANIFEST" else word for word in ROUTES[route].split()]
    reply = ask(server, route, body=MANIFEST.read_bytes() if MANIFEST in words else None)
    assert (reply.status, reply.headers["Content-Type"]) == (200, "application/json")
    for output in ("table", "json"):
        here = command(*words, *SOURCE, "-o", output)
        there = command(*words, "--exporter", server.url, "-o", output)
        assert (there.returncode, there.stdout) == (here.returncode, here.stdout)
    assert reply.json() == json.loads(here.stdout)


@pytest.mark.parametrize(
    ("route", "status", "cause"),
    [
        ("GET nodes/kia", 404, "no node 'kia'"),
        ("GET fit/trainr", 404, "did you mean trainer?"),
        ("GET nowhere", 404, "Not Found"),
        ("DELETE nodes", 405, "Not Allowed"),
        ("GET nodes?selecter=a", 400, "did you mean selector?"),
        ("GET nodes?selector=a~b", 400, "'a~b'"),
        ("GET nodes?sort=cpu&sort=memory", 400, "twice"),
        ("GET shape?total-gpus=0", 400, "total-gpus"),
        ("GET shape?total-gpus=null", 400, "total-gpus"),
        ("GET request?vendor=amd", 409, "no amd GPU"),
        ("POST fit", 400, "exactly one of"),
    ],
)
def test_an_error_is_json_that_names_the_cause(server, route, status, cause):
    reply = ask(server, route)
    assert (reply.status, reply.headers["Content-Type"]) == (status, "application/json")
    assert cause in reply.json()["error"]


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("explain kia", 2, "no node 'kia'"),
        ("request --vendor amd", 1, "no amd GPU"),
        ("fit --profile trainer --replicas 9999", 1, "not 9999"),
        ("show nodes -l no=such", 0, "no node matches"),
        ("show --config x.yaml", 2, "its own config"),
        ("show --demo", 2, "choose one cluster"),
        ("metrics", 2, "No such option"),
    ],
)
def test_exit_codes_and_warnings_come_through_the_exporter(server, line, code, said):
    done = command(*line.split(), "--exporter", server.address)
    assert done.returncode == code
    assert said in done.stderr


def test_the_namespace_is_kubectls_through_an_exporter_too(server, tmp_path, monkeypatch):
    def namespace():
        manifest = pod("p", {"cpu": 1})
        del manifest["metadata"]["namespace"]
        line = "check", "-f", "-", "-o", "json", "--exporter", server.url
        done = command(*line, stdin=json.dumps(manifest).encode())
        return json.loads(done.stdout)["workloads"][0]["namespace"]

    assert namespace() == "default"
    (tmp_path / "config").write_text(f"""
        current-context: c
        contexts: [{{name: c, context: {{cluster: c, user: u, namespace: ml}}}}]
        clusters: [{{name: c, cluster: {{server: "http://127.0.0.1:{free_port()}"}}}}]
        users: [{{name: u, user: {{token: unused}}}}]
    """)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    assert namespace() == "ml"


def test_an_exporter_that_is_not_there_is_named_without_its_password(server):
    for url, code, said in [
        (f"http://me:s3cret@127.0.0.1:{free_port()}", 1, "cannot reach the exporter"),
        (f"http://me:s3cret@{server.address}/elsewhere", 1, "has no kube-inventory API"),
        ("ftp://me:s3cret@127.0.0.1", 2, "give a URL"),
    ]:
        done = command("show", "--exporter", url)
        assert (done.returncode, said in done.stderr, "s3cret" in done.stderr) == (
            code,
            True,
            False,
        )


def test_behind_a_password_with_hostile_names(tmp_path):
    hashed = bcrypt.hashpw(b"p@ss", bcrypt.gensalt(4)).decode()
    (tmp_path / "web.json").write_text(json.dumps({"basic_auth_users": {"me": hashed}}))
    (tmp_path / "dump.json").write_text(json.dumps(listing(OBJECTS)))
    with serve("--from", tmp_path / "dump.json", "--web-config", tmp_path / "web.json") as locked:
        refused = ask(locked, "GET nodes")
        assert (refused.status, list(refused.json())) == (401, ["error"])
        assert refused.headers["WWW-Authenticate"].startswith("Basic")
        assert "USER:PASSWORD" in command("show", "--exporter", locked.url).stderr
        done = command("explain", TEXT, "--exporter", f"me:p%40ss@{locked.address}", "-o", "json")
        assert json.loads(done.stdout)["node"] == TEXT


def test_what_a_dump_lacks_is_said_with_every_answer(tmp_path):
    (tmp_path / "dump.json").write_text(json.dumps(listing([node("a")])))
    with serve("--from", tmp_path / "dump.json") as bare:
        assert "no pods" in command("show", "--exporter", bare.url).stderr.lower()


def test_a_body_is_neither_logged_nor_echoed(server):
    manifest = pod("p", {"cpu": 1})
    manifest["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": "s3cret"}]
    good = json.dumps(manifest)
    replies = [ask(server, "POST fit", body=body) for body in (good, good[:-1])]
    replies.append(ask(server, "POST fit", body=good, headers={"Content-Encoding": "gzip"}))
    assert [reply.status for reply in replies] == [200, 400, 400]
    assert "s3cret" not in server.logs + "".join(reply.data.decode() for reply in replies)


def test_schemathesis_finds_no_fault(server, tmp_path):
    # No schema can say which selectors parse or which manifests are valid, so 400 is right for
    # some input that it allows.
    (tmp_path / "schemathesis.toml").write_text("""
        parameters = {"path.name" = "kai", "path.profile" = "trainer"}
        [[operations]]
        include-path = "/api/v1/pods/{namespace}/{name}"
        parameters = {"path.namespace" = "batch", "path.name" = "waiting"}
    """)
    options = "--seed=1 --max-examples=5 --exclude-checks=positive_data_acceptance --no-color"
    done = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"{server.url}/api/v1/openapi.json", "--phases=coverage,fuzzing"),
            *options.split(),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {len(QUESTIONS)}" in done.stdout
    assert '"level": "error"' not in server.logs
