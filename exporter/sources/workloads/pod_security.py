"""Pod Security's two levels. Of a template, only the names of the checks that it fails are kept."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from exporter.core.model.version import Version
from exporter.sources.formats.schema import BOOLEANS

_ENFORCE = "pod-security.kubernetes.io/enforce"
_CONFINED = ("RuntimeDefault", "Localhost")
_CAPABILITIES = (
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD"),
    *("NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
)
_VOLUME_KEYS = (
    *("name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image"),
    *("persistentVolumeClaim", "projected", "secret"),
)
_NEVER = 1000  # a minor version
# Each with the minor version that first allows it.
_SELINUX_TYPES = dict.fromkeys(("", "container_t", "container_init_t", "container_kvm_t"), 0) | {
    "container_engine_t": 31
}
_SYSCTLS = {"kernel.shm_rmid_forced": 0} | {
    f"net.ipv4.{name}": minor
    for minor, names in {
        0: "ip_local_port_range tcp_syncookies ping_group_range ip_unprivileged_port_start",
        27: "ip_local_reserved_ports",
        29: "tcp_keepalive_time tcp_fin_timeout tcp_keepalive_intvl tcp_keepalive_probes",
        32: "tcp_rmem tcp_wmem",
        37: "tcp_slow_start_after_idle tcp_notsent_lowat",
    }.items()
    for name in names.split()
}


def _at(values: list[Any], path: str) -> list[Any]:
    """What is set at that path, in any of the values and through any list."""
    for key in path.split("."):
        found = (each.get(key) for each in values if isinstance(each, dict))
        values = [one for each in found for one in (each if isinstance(each, list) else [each])]
    return [each for each in values if each is not None]


def _flags(values: list[Any], path: str) -> list[bool | None]:
    return [BOOLEANS.get(str(each).lower()) for each in _at(values, path)]


class _Pod:
    """A template as JSON, or as the text of its YAML. Anything may stand anywhere in it."""

    def __init__(self, template: Any) -> None:
        self.spec = spec = _at([template], "spec")
        self.containers = _at(spec, "containers") + _at(spec, "initContainers")
        self.contexts = _at(spec + self.containers, "securityContext")
        given = _at([template], "metadata.annotations")
        self._annotations = given[0] if given and isinstance(given[0], dict) else {}
        # Later versions ask less of these pods.
        self.unless_windows = 25 if "windows" in _at(spec, "os.name") else _NEVER
        self.unless_own_users = 35 if False in _flags(spec, "hostUsers") else _NEVER

    def annotations(self, *prefixes: str) -> list[str]:
        return [str(v or "") for k, v in self._annotations.items() if k.startswith(prefixes)]

    def texts(self, path: str) -> set[str]:
        return set(map(str, _at(self.contexts, path)))

    def any_container_lacks(self, path: str) -> bool:
        """Unless the pod sets it for all."""
        path = f"securityContext.{path}"
        return not (_at(self.spec, path) or all(_at([each], path) for each in self.containers))


def _host_namespaces(pod: _Pod) -> bool:
    return any(True in _flags(pod.spec, key) for key in ("hostNetwork", "hostPID", "hostIPC"))


def _host_ports(pod: _Pod) -> bool:
    field = "containerPort" if True in _flags(pod.spec, "hostNetwork") else "hostPort"
    return any(str(each) != "0" for each in _at(pod.containers, f"ports.{field}"))


def _probes_a_host(pod: _Pod) -> bool:
    probes = (f"{each}Probe" for each in ("liveness", "readiness", "startup"))
    return any(
        any(_at(pod.containers, f"{handler}.{action}.host"))
        for handler in (*probes, "lifecycle.postStart", "lifecycle.preStop")
        for action in ("httpGet", "tcpSocket")
    )


def _app_armor(pod: _Pod) -> bool:
    profiles = pod.annotations("container.apparmor.security.beta.kubernetes.io/")
    return bool(pod.texts("appArmorProfile.type").difference(_CONFINED)) or not all(
        each in ("", "runtime/default") or each.startswith("localhost/") for each in profiles
    )


def _seccomp_annotations(pod: _Pod) -> bool:
    key = "seccomp.security.alpha.kubernetes.io/"
    return not all(
        each in ("runtime/default", "docker/default") or each.startswith("localhost/")
        for each in pod.annotations(f"{key}pod", f"container.{key}")
    )


def _se_linux(pod: _Pod) -> int:
    if any(pod.texts("seLinuxOptions.user") | pod.texts("seLinuxOptions.role")):
        return _NEVER
    return _all_allowed_from(pod.texts("seLinuxOptions.type"), _SELINUX_TYPES)


def _all_allowed_from(used: Iterable[str], allowed: Mapping[str, int]) -> int:
    return max((allowed.get(each, _NEVER) for each in used), default=0)


def _unmasks_proc(pod: _Pod) -> bool:
    return bool(pod.texts("procMount") - {"Default"})


def _may_escalate(pod: _Pod) -> bool:
    path = "securityContext.allowPrivilegeEscalation"
    return any(_flags([each], path) != [False] for each in pod.containers)


def _keeps_capabilities(pod: _Pod) -> bool:
    dropped = (_at([each], "securityContext.capabilities.drop") for each in pod.containers)
    added = pod.texts("capabilities.add") - {"NET_BIND_SERVICE"}
    return bool(added) or any("ALL" not in each for each in dropped)


def _other_volumes(pod: _Pod) -> bool:
    volumes = (each for each in _at(pod.spec, "volumes") if isinstance(each, dict))
    return any(k not in _VOLUME_KEYS and v is not None for each in volumes for k, v in each.items())


def _may_be_root(pod: _Pod) -> bool:
    return False in _flags(pod.contexts, "runAsNonRoot") or pod.any_container_lacks("runAsNonRoot")


class _Check(NamedTuple):
    reason: str  # in the API server's words
    since: int  # the minor version that brought it
    fails_before: Callable[[_Pod], int]  # the minor version from which the pod passes


def _fails(test: Callable[[_Pod], object]) -> Callable[[_Pod], int]:
    return lambda pod: _NEVER * bool(test(pod))


# Snapshots hold these keys.
_BASELINE = {
    "appArmor": _Check("forbidden AppArmor profile", 0, _fails(_app_armor)),
    "capabilities": _Check(
        "non-default capabilities",
        0,
        _fails(lambda pod: pod.texts("capabilities.add").difference(_CAPABILITIES)),
    ),
    "hostNamespaces": _Check("host namespaces", 0, _fails(_host_namespaces)),
    "hostPath": _Check("hostPath volumes", 0, _fails(lambda p: _at(p.spec, "volumes.hostPath"))),
    "hostPort": _Check("hostPort", 0, _fails(_host_ports)),
    "hostProbe": _Check("probe or lifecycle host", 34, _fails(_probes_a_host)),
    "hostProcess": _Check(
        "hostProcess", 0, _fails(lambda p: True in _flags(p.contexts, "windowsOptions.hostProcess"))
    ),
    "privileged": _Check(
        "privileged", 0, _fails(lambda p: True in _flags(p.contexts, "privileged"))
    ),
    "procMount": _Check("procMount", 0, lambda pod: _unmasks_proc(pod) * pod.unless_own_users),
    "seLinux": _Check("seLinuxOptions", 0, _se_linux),
    "seccompAnnotation": _Check("seccompProfile", 0, lambda pod: _seccomp_annotations(pod) * 19),
    "seccomp": _Check(
        "seccompProfile", 19, _fails(lambda p: p.texts("seccompProfile.type").difference(_CONFINED))
    ),
    "sysctls": _Check(
        "forbidden sysctls", 0, lambda pod: _all_allowed_from(pod.texts("sysctls.name"), _SYSCTLS)
    ),
}
_RESTRICTED = {
    "escalation": _Check(
        "allowPrivilegeEscalation != false", 8, lambda pod: _may_escalate(pod) * pod.unless_windows
    ),
    "dropAll": _Check(
        "unrestricted capabilities", 22, lambda pod: _keeps_capabilities(pod) * pod.unless_windows
    ),
    "anyProcMount": _Check("procMount", 35, _fails(_unmasks_proc)),
    "volumes": _Check("restricted volume types", 0, _fails(_other_volumes)),
    "nonRoot": _Check(
        "runAsNonRoot != true", 0, lambda pod: _may_be_root(pod) * pod.unless_own_users
    ),
    "root": _Check("runAsUser=0", 23, lambda p: ("0" in p.texts("runAsUser")) * p.unless_own_users),
    "noSeccomp": _Check(
        "seccompProfile",
        19,
        lambda pod: pod.any_container_lacks("seccompProfile") * pod.unless_windows,
    ),
}
_LEVELS = {"privileged": {}, "baseline": _BASELINE, "restricted": _BASELINE | _RESTRICTED}


def failed_checks(template: Any) -> str:
    """Such as `hostPort sysctls<29`, where version 1.29 allows those sysctls."""
    pod = _Pod(template)
    failed = ((name, each.fails_before(pod)) for name, each in _LEVELS["restricted"].items())
    return " ".join(name + f"<{minor}" * (minor < _NEVER) for name, minor in failed if minor)


class Policy(NamedTuple):
    level: str
    version: str  # as the label has it
    minor: int

    @classmethod
    def of(cls, namespace_labels: Mapping[str, str], server: Version) -> "Policy":
        """As in the API server, a label that cannot be read means the strictest."""
        level = namespace_labels.get(_ENFORCE, "privileged")
        level = level if level in _LEVELS else "restricted"
        version = namespace_labels.get(f"{_ENFORCE}-version", "")
        if pinned := re.fullmatch(r"v1\.(0|[1-9][0-9]{0,8})", version):
            return cls(level, version, min(server[1], int(pinned[1])))
        return cls(level, "latest", server[1])

    def refusal(self, failed: str) -> str:
        checks = _LEVELS[self.level]
        reasons: dict[str, None] = {}
        for name, before in re.findall(r"(\w+)(?:<([0-9]{1,3}))?", failed):
            if name in checks and checks[name].since <= self.minor < int(before or _NEVER):
                reasons[checks[name].reason] = None
        policy = f'violates PodSecurity "{self.level}:{self.version}"'
        return f"{policy}: {', '.join(reasons)}" if reasons else ""
