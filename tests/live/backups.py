"""Takes a control plane's etcd back to an earlier revision."""

import json
import shutil
from pathlib import Path

from tests.support.control_plane import ControlPlane


def revision(cluster: ControlPlane) -> int:
    return json.loads(cluster.etcdctl("get", "/", "--write-out=json"))["header"]["revision"]


def back_up(cluster: ControlPlane) -> Path:
    backup = cluster.folder / "backup.db"
    cluster.etcdctl("snapshot", "save", backup)
    return backup


def restore(cluster: ControlPlane, backup: Path) -> None:
    members = json.loads(cluster.etcdctl("member", "list", "--write-out=json"))["members"]
    peer = members[0]["peerURLs"][0]
    cluster.processes.pop("etcd").kill()
    shutil.rmtree(cluster.etcd_data)
    cluster.etcdctl(
        *("snapshot", "restore", backup, f"--data-dir={cluster.etcd_data}"),
        *(f"--initial-cluster=default={peer}", f"--initial-advertise-peer-urls={peer}"),
    )
    cluster.start_etcd()
