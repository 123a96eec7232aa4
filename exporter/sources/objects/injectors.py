"""The labels and annotations by which a pod or a namespace asks for a well-known sidecar."""

from exporter.sources.objects import wire

_INSTRUMENTED = ("java", "nodejs", "python", "dotnet", "go", "apache-httpd", "nginx")
INJECTORS = {
    **dict.fromkeys(("istio-injection", "istio.io/rev", "sidecar.istio.io/inject"), "Istio"),
    "linkerd.io/inject": "Linkerd",
    "consul.hashicorp.com/connect-inject": "Consul",
    "kuma.io/sidecar-injection": "Kuma",
    "appmesh.k8s.aws/sidecarInjectorWebhook": "App Mesh",
    "vault.hashicorp.com/agent-inject": "Vault",
    "dapr.io/enabled": "Dapr",
    "gke-gcsfuse/volumes": "Cloud Storage FUSE",
    "sidecar.opentelemetry.io/inject": "OpenTelemetry's collector",
    **{
        f"instrumentation.opentelemetry.io/inject-{each}": f"OpenTelemetry for {each}"
        for each in _INSTRUMENTED
    },
}
_OFF = ("", "false", "disabled", "no", "n", "off", "0")


def injectors_of(metadata: wire.Metadata, *, host_network: bool = False) -> dict[str, bool]:
    """By name: whether it asks for that one, or declines it."""
    found: dict[str, bool] = {}
    for given in (metadata.labels, metadata.annotations):
        for key in sorted(given.keys() & INJECTORS.keys()):
            name = INJECTORS[key]
            found[name] = found.get(name, True) and given[key].lower() not in _OFF
    # A proxy would reroute the whole node, so these two leave such a pod alone.
    return found | {"Istio": False, "Linkerd": False} if host_network else found
