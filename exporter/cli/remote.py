"""`--exporter`: asks a running exporter. urllib loads in a fraction of aiohttp's time."""

import base64
import json
import ssl
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlencode, urlsplit
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import msgspec

from exporter.core.model.errors import ClusterError, InputError
from exporter.core.model.notices import Notice, Notify
from exporter.queries.parameters import P
from exporter.queries.question import API_ROOT, A, Question
from exporter.sources.files.manifests import manifest_texts

_TIMEOUT = 120
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_BAD_INPUT = (400, 404, 413)


class Exporter:
    def __init__(self, url: str, certificate: Path | None) -> None:
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError
        except ValueError:  # the URL is not quoted, as it may hold a password
            raise InputError("--exporter: give a URL such as http://localhost:9781") from None
        login, _, address = parts.netloc.rpartition("@")
        self._url = f"{parts.scheme}://{address}{parts.path.rstrip('/')}"
        self._login = base64.b64encode(unquote(login).encode()).decode()
        # As in kubectl, a forwarded port is never reached through a proxy.
        proxies = ProxyHandler({} if parts.hostname in _LOOPBACK else None)
        tls = [HTTPSHandler(context=_tls(certificate))] if parts.scheme == "https" else []
        self._open = build_opener(proxies, *tls).open

    def ask(self, question: Question[P, A], given: P, paths: Sequence[str], warn: Notify) -> A:
        query = msgspec.to_builtins(given)
        named = {name: query.pop(name) for name in list(query) if question.in_path(name)}
        path = question.path.format_map(
            {name: quote(each, safe="") for name, each in named.items()}
        )
        request = Request(f"{self._url}{API_ROOT}{path}?{urlencode(query, doseq=True)}")
        if self._login:
            request.add_unredirected_header("Authorization", f"Basic {self._login}")
        if question.takes_manifests:
            request.data = b"\n---\n".join(each.data for each in manifest_texts(paths))
            request.add_header("Content-Type", "application/yaml")
        try:
            with self._open(request, timeout=_TIMEOUT) as response:
                answer = msgspec.json.decode(response.read(), type=question.answer)
                for warning in response.headers.get_all("Warning", []):
                    warn(Notice("warning", json.loads(warning.removeprefix("299 - "))))
                return answer
        except HTTPError as error:
            raise self._refusal(error) from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise ClusterError(f"cannot reach the exporter at {self._url}: {cause}") from None
        except ValueError as error:
            raise ClusterError(
                f"{self._url} did not answer as this version does: {error}"
            ) from None

    def _refusal(self, error: HTTPError) -> Exception:
        try:
            cause = str(json.load(error)["error"])
        except (OSError, HTTPException, ValueError, LookupError, TypeError):
            return ClusterError(f"{self._url} has no kube-inventory API: it answers {error.code}")
        if error.code in _BAD_INPUT:
            return InputError(cause)
        hint = "; give USER:PASSWORD@ in the URL" if error.code == 401 else ""
        return ClusterError(f"the exporter at {self._url} answers: {cause}{hint}")


def _tls(certificate: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if certificate:
        try:
            context.load_cert_chain(certificate)
        except OSError as error:
            raise InputError(f"--exporter-cert: {certificate}: {error.strerror}") from None
    return context
