"""Runs inside a new network namespace: starts `serve` there, and prints what it answers."""

import fcntl
import json
import socket
import struct
import sys
from http.client import HTTPConnection

from tests.support.processes import Process
from tests.views.in_process import command

UNSHARE = ("unshare", "--user", "--map-root-user", "--net")
POD_IP, LOOPBACK, PORT = "192.0.2.1", "127.0.0.1", 9781
_SIOCSIFFLAGS, _SIOCSIFADDR, _IFF_UP = 0x8914, 0x8916, 1


def add_addresses():
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        address = struct.pack("16sHH4s16x", b"lo:1", socket.AF_INET, 0, socket.inet_aton(POD_IP))
        fcntl.ioctl(handle, _SIOCSIFADDR, address)


def _get(source, destination, path):
    connection = HTTPConnection(destination, PORT, timeout=60, source_address=(source, 0))
    connection.request("GET", path, headers={"Host": "localhost", "Accept": "text/html"})
    response = connection.getresponse()
    return response.status, response.read().decode()


def main(requests, *flags):
    add_addresses()
    server = Process([sys.executable, "-m", "exporter", "serve", f"--listen=:{PORT}", *flags])
    try:
        server.wait_until(lambda: _get(LOOPBACK, LOOPBACK, "/readyz")[0] == 200)
        replies = [_get(*each) for each in json.loads(requests)]
        asked = command("show", "nodes", "--exporter", f"http://{POD_IP}:{PORT}")
    finally:
        server.kill()
    json.dump({"replies": replies, "command": [asked.returncode, asked.stderr]}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
