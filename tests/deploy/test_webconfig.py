"""--web-config, over real sockets."""

import asyncio
import base64
import contextlib
import ipaddress
import ssl
import threading

import aiohttp
import bcrypt
import pytest
from aiohttp import web
from cryptography import x509
from structlog.testing import capture_logs

from exporter.core.model.errors import InputError
from exporter.server.routes import Routes, listen, serving
from exporter.server.webconfig import load_web_config
from tests.support.certificates import Authority
from tests.views.in_process import live_inventory

TLS = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n"
HEADERS = "http_server_config:\n  http2: false\n  headers:\n    X-Frame-Options: deny\n"
MUTUAL = TLS + "  client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: ca.crt\n"


def users(**passwords):
    lines = [
        f"  {user}: {bcrypt.hashpw(password.encode(), bcrypt.gensalt(4)).decode()}\n"
        for user, password in passwords.items()
    ]
    return "basic_auth_users:\n" + "".join(lines)


def basic(credentials):
    return "Basic " + base64.b64encode(credentials.encode()).decode()


def client(authority, certificate=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=authority.pem)
    if certificate:
        context.load_cert_chain(*certificate)
    return context


async def get(url, tls=True, authorization=None):
    headers = {"Authorization": authorization} if authorization else {}
    async with (
        aiohttp.ClientSession() as session,
        session.get(url, ssl=tls, headers=headers) as reply,
    ):
        return reply


async def status(url, tls=True, authorization=None):
    return (await get(url, tls, authorization)).status


@pytest.fixture
def authority(tmp_path):
    authority = Authority("first")
    authority.issue(tmp_path / "server")
    (tmp_path / "ca.crt").write_text(authority.pem)
    return authority


@pytest.fixture
async def serve(tmp_path):
    async def answer(request):
        return web.Response(text="ok")

    async def start(text):
        (tmp_path / "web.yaml").write_text(text)
        config = load_web_config(tmp_path / "web.yaml")
        application = web.Application(middlewares=[config.middleware])
        application.router.add_get("/{path:.*}", answer)
        runner = web.AppRunner(application)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=config.ssl_context).start()
        scheme = "https" if config.ssl_context else "http"
        return f"{scheme}://127.0.0.1:{runner.addresses[0][1]}"

    async with contextlib.AsyncExitStack() as stack:
        yield start


async def test_only_the_right_password_of_the_right_user_is_let_in(serve):
    url = await serve(users(alice="pä:ss", bob="other"))
    assert await status(f"{url}/metrics", authorization=basic("alice:pä:ss")) == 200
    assert await status(f"{url}/metrics", authorization=basic("bob:other")) == 200
    wrong = ["alice:other", "bob:pä:ss", "carol:pä:ss", "alice:", "alice", "alice:" + "x" * 500]
    for header in [*map(basic, wrong), None, "Basic", "Basic !!", "Basic /w==", "Bearer other"]:
        assert await status(f"{url}/metrics", authorization=header) == 401, header


async def test_probes_stay_open_and_the_page_asks_for_a_password(serve):
    url = await serve(users(alice="secret"))
    assert await status(f"{url}/healthz") == await status(f"{url}/readyz") == 200
    assert await status(f"{url}/healthz/more") == 401
    assert (await get(f"{url}/")).headers["WWW-Authenticate"].startswith("Basic ")


@pytest.mark.parametrize(
    ("config", "shows_certificate", "expected"),
    [
        ("passwords", False, 200),
        (MUTUAL, True, 200),
        (MUTUAL.replace("RequireAndVerifyClientCert", "VerifyClientCertIfGiven"), True, 200),
        (MUTUAL.replace("RequireAndVerifyClientCert", "VerifyClientCertIfGiven"), False, 403),
        (TLS, True, 403),
        (HEADERS, False, 403),
    ],
)
async def test_only_a_checked_password_or_certificate_opens_the_page_beyond_localhost(
    tmp_path, authority, config, shows_certificate, expected
):
    (tmp_path / "web.yaml").write_text(users(alice="secret") if config == "passwords" else config)
    web_config = load_web_config(tmp_path / "web.yaml")
    tls = client(authority, authority.issue(tmp_path / "client") if shows_certificate else None)
    headers = {"Host": "inventory.example", "Authorization": basic("alice:secret")}
    with listen("127.0.0.1:0") as listener:
        scheme = "https" if web_config.ssl_context else "http"
        url = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}/nodes"
        async with (
            serving(Routes(live_inventory([]), None), listener, web_config),
            aiohttp.ClientSession() as session,
        ):
            assert (await session.get(url, ssl=tls, headers=headers)).status == expected


async def test_the_2y_hashes_of_htpasswd_work(serve):
    url = await serve(users(alice="secret").replace("$2b$", "$2y$"))
    assert await status(url, authorization=basic("alice:secret")) == 200


async def test_a_password_is_hashed_once_and_off_the_event_loop(serve, monkeypatch):
    threads, check = [], bcrypt.checkpw

    def recorded(*arguments):
        threads.append(threading.current_thread())
        return check(*arguments)

    monkeypatch.setattr(bcrypt, "checkpw", recorded)
    url = await serve(users(alice="secret"))
    for _ in range(5):
        assert await status(url, authorization=basic("alice:secret")) == 200
    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()


async def test_the_right_password_waits_for_few_of_200_wrong_ones(serve, monkeypatch):
    hashed, check, go_on = [], bcrypt.checkpw, threading.Event()

    def held_up(password, hash_):
        go_on.wait()
        hashed.append(password)
        return check(password, hash_)

    def ask(password):
        return asyncio.create_task(status(url, authorization=basic(f"alice:{password}")))

    async def until_refused(count):
        while sum(task.done() for task in wrong) < count:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    monkeypatch.setattr(bcrypt, "checkpw", held_up)
    url = await serve(users(alice="secret"))
    try:
        async with asyncio.timeout(60):
            wrong = [ask(number) for number in range(200)]
            await until_refused(192)
            right = [ask("secret") for _ in range(20)]
            await until_refused(193)
    finally:
        go_on.set()
    assert set(await asyncio.gather(*right)) == {200}
    assert sorted(await asyncio.gather(*wrong)) == [401] * 7 + [429] * 193
    assert hashed[7:] == [b"secret"]


async def test_a_changed_password_replaces_the_remembered_one(serve, tmp_path):
    url = await serve(users(alice="old"))
    assert await status(url, authorization=basic("alice:old")) == 200
    (tmp_path / "web.yaml").write_text(users(alice="new") + "# rotated\n")
    assert await status(url, authorization=basic("alice:old")) == 401
    assert await status(url, authorization=basic("alice:new")) == 200


@pytest.mark.parametrize("text", ["", "basic_auth_users: [", HEADERS])
async def test_a_half_written_file_lets_nobody_in(serve, tmp_path, text):
    url = await serve(users(alice="secret"))
    (tmp_path / "web.yaml").write_text(text)
    assert await status(url) == 401
    assert await status(url, authorization=basic("alice:secret")) == 200


async def test_headers_are_added_to_answers_and_refusals(serve):
    url = await serve(HEADERS + users(alice="secret"))
    for authorization in (None, basic("alice:secret")):
        assert (await get(url, authorization=authorization)).headers["X-Frame-Options"] == "deny"


async def test_a_config_that_allows_http2_is_served(serve):
    url = await serve(HEADERS.replace("http2: false", "http2: true"))
    assert await status(url) == 200


async def test_a_rotated_certificate_is_served_without_a_restart(serve, authority, tmp_path):
    url = await serve(TLS)
    assert await status(url, client(authority)) == 200
    successor = Authority("second")
    certificate, key = successor.issue(tmp_path / "next")

    certificate.replace(tmp_path / "server.crt")
    assert await status(url, client(authority)) == 200, "the old pair serves until the key arrives"

    key.replace(tmp_path / "server.key")
    assert await status(url, client(successor)) == 200
    with pytest.raises(aiohttp.ClientConnectorCertificateError):
        await get(url, client(authority))


@pytest.mark.parametrize("late", ["next.crt", "next.key", "next-ca.crt"])
@pytest.mark.parametrize("meanwhile", ["absent", "empty"])
async def test_a_newly_named_file_may_arrive_late(serve, authority, tmp_path, late, meanwhile):
    url = await serve(MUTUAL)
    successor = Authority("second")
    successor.issue(tmp_path / "next")
    (tmp_path / "next-ca.crt").write_text(successor.pem)
    (tmp_path / late).rename(tmp_path / "held-back")
    if meanwhile == "empty":
        (tmp_path / late).touch()
    renamed = MUTUAL.replace("server.", "next.").replace("ca.crt", "next-ca.crt")
    (tmp_path / "web.yaml").write_text(renamed)
    old = client(authority, authority.issue(tmp_path / "old"))
    with capture_logs() as logs:
        assert await status(url, old) == await status(url, old) == 200
    assert [entry["log_level"] for entry in logs] == ["warning"]

    (tmp_path / "held-back").replace(tmp_path / late)
    assert await status(url, client(successor, successor.issue(tmp_path / "new"))) == 200


async def test_a_client_certificate_is_required_except_by_probes(serve, authority, tmp_path):
    url = await serve(MUTUAL)
    assert await status(url, client(authority, authority.issue(tmp_path / "client"))) == 200
    assert await status(f"{url}/metrics", client(authority)) == 403
    assert await status(f"{url}/readyz", client(authority)) == 200


async def test_a_cut_or_deleted_file_still_needs_a_certificate(serve, authority, tmp_path):
    url = await serve(MUTUAL)
    (tmp_path / "web.yaml").write_text(TLS)
    assert await status(url, client(authority)) == 403
    (tmp_path / "web.yaml").unlink()
    assert await status(url, client(authority)) == 403


async def test_an_optional_client_certificate_is_still_verified(serve, authority, tmp_path):
    url = await serve(MUTUAL.replace("RequireAndVerifyClientCert", "VerifyClientCertIfGiven"))
    assert await status(url, client(authority)) == 200
    with pytest.raises(aiohttp.ClientError):
        await get(url, client(authority, Authority("stranger").issue(tmp_path / "stranger")))


async def test_a_rotated_client_ca_replaces_the_old_one(serve, authority, tmp_path):
    url = await serve(MUTUAL)
    old = client(authority, authority.issue(tmp_path / "old"))
    assert await status(url, old) == 200
    successor = Authority("second")
    (tmp_path / "ca.crt").write_text(successor.pem)
    assert await status(url, client(authority, successor.issue(tmp_path / "new"))) == 200
    with pytest.raises(aiohttp.ClientError):
        await get(url, old)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (x509.DNSName("prometheus.monitoring"), 200),
        (x509.IPAddress(ipaddress.ip_address("fd00::1")), 200),
        (x509.DNSName("other.monitoring"), 403),
    ],
)
async def test_allowed_sans(serve, authority, tmp_path, name, expected):
    url = await serve(MUTUAL + "  client_allowed_sans: [prometheus.monitoring, 'fd00::1']\n")
    certificate = authority.issue(tmp_path / "client", name)
    assert await status(url, client(authority, certificate)) == expected


async def test_min_version_turns_older_clients_away(serve, authority):
    url = await serve(TLS + "  min_version: TLS13\n")
    older = client(authority)
    older.maximum_version = ssl.TLSVersion.TLSv1_2
    assert await status(url, client(authority)) == 200
    with pytest.raises(aiohttp.ClientError):
        await get(url, older)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "sets no TLS, user or header"),
        ("tls_server_config:\nbasic_auth_users:\n", "sets no TLS, user or header"),
        ("- a\n", "line 1: expected a mapping, found a list"),
        ("basic_auth_user: {}\n", "did you mean basic_auth_users?"),
        ("rate_limit: {burst: 1}\n", "rate_limit: not supported"),
        ("basic_auth_users: {alice: hunter2}\n", "basic_auth_users.alice: not a bcrypt hash"),
        ("basic_auth_users: {'alice:hunter2': }\n", "cannot hold a colon"),
        ("basic_auth_users: hunter2\n", "expected a mapping, found text"),
        (TLS + "  max_version: hunter2\n", "max_version: must be one of"),
        ("basic_auth_users: [alice]\n", "basic_auth_users: expected a mapping"),
        ("http_server_config: {http2: hunter2}\n", "http2: must be true or false"),
        ("http_server_config: {headers: {Server: x}}\n", "headers: unknown key 'Server'"),
        ('http_server_config: {headers: {X-Frame-Options: "a\\nb"}}\n', "one line of text"),
        ("tls_server_config: {cert_file: server.crt}\n", "key_file: needs a value"),
        (TLS.replace("server.key", "absent.key"), "absent.key: No such file"),
        (TLS.replace("server.crt", "ca.crt"), "not a PEM certificate and its key"),
        (TLS.replace("server.", "locked."), "is encrypted"),
        (TLS + "  cipher_suites: [TLS_AES_128_GCM_SHA256]\n", "cipher_suites: not supported"),
        (TLS + "  min_version: TLS10\n", "min_version: must be one of TLS12, TLS13"),
        (TLS + "  min_version: TLS13\n  max_version: TLS12\n", "above max_version"),
        (TLS + "  client_auth_type: RequireAnyClientCert\n", "client_auth_type: must be one of"),
        (TLS + "  client_auth_type: RequireAndVerifyClientCert\n", "client_ca_file: needs a value"),
        (TLS + "  client_ca_file: ca.crt\n", "client_auth_type must be"),
        (MUTUAL.replace("ca.crt", "server.key"), "holds no PEM certificate"),
        (MUTUAL + "  client_allowed_sans: []\n", "client_allowed_sans: needs at least one"),
    ],
)
def test_a_bad_config_is_one_line_that_names_the_cause(authority, tmp_path, text, cause):
    authority.issue(tmp_path / "locked", password=b"passphrase")
    path = tmp_path / "web.yaml"
    path.write_text(text)
    with pytest.raises(InputError) as raised:
        load_web_config(path)
    message = str(raised.value)
    assert message.startswith(str(path))
    assert cause in message
    assert "\n" not in message
    assert "hunter2" not in message
