"""A SOCKS5 proxy that takes every connection to one loopback port."""

import select
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


@contextmanager
def socks5(port: int) -> Iterator[tuple[str, set[bytes]]]:
    """Gives the proxy's URL, and the host names that it was asked for."""
    asked: set[bytes] = set()

    class Relay(BaseRequestHandler):
        def handle(self) -> None:
            client = self.request
            client.recv(256)
            client.sendall(b"\5\0")  # no login
            request = client.recv(512)
            asked.add(request[5 : 5 + request[4]])
            client.sendall(b"\5\0\0\1" + bytes(6))
            with socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
                peers = {client: server, server: client}
                while data := (sender := select.select(peers, [], [])[0][0]).recv(2**16):
                    peers[sender].sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"socks5://127.0.0.1:{proxy.server_address[1]}", asked
        finally:
            proxy.shutdown()
