"""Whether an object of a kind that we do not count may make pods."""

from typing import Any

from exporter.core.model.settings import Settings, any_of

# As KIND.GROUP. These may hold a sign of pods, as a rule about them or a template for later.
_PODLESS = any_of(
    (
        *("ConfigMap.", "Secret.", "PodTemplate.", "Node.", "PersistentVolume*.", "Event.*"),
        *("ControllerRevision.*", "CustomResourceDefinition.*", "HorizontalPodAutoscaler.*"),
        *("*.autoscaling.k8s.io", "*.admissionregistration.k8s.io", "*.node.k8s.io"),
        *("*.resource.k8s.io", "*.storage.k8s.io"),
        *("App*.argoproj.io", "*Template.argoproj.io", "*.toolkit.fluxcd.io"),
        *("*cert-manager.io", "*external-secrets.io", "SealedSecret.bitnami.com"),
        *("*kyverno.io", "*.gatekeeper.sh", "*.kueue.x-k8s.io", "*.nfd.k8s-sigs.io"),
        *(
            "*.karpenter.sh",
            "*.karpenter.k8s.aws",
            "ScaledObject.keda.sh",
            "*Authentication.keda.sh",
        ),
        *("*.traefik.io", "*.cilium.io", "*.networking.istio.io", "*.security.istio.io"),
        *("*Monitor.monitoring.coreos.com", "*Config.monitoring.coreos.com"),
        *("PrometheusRule.monitoring.coreos.com", "Probe.monitoring.coreos.com"),
        *("*ImageCatalog.postgresql.cnpg.io", "*TrainingRuntime.trainer.kubeflow.org"),
        *("*ServingRuntime.serving.kserve.io", "ClusterStorageContainer.serving.kserve.io"),
        *("LLMInferenceServiceConfig.serving.kserve.io", "Task.tekton.dev", "Pipeline.tekton.dev"),
    )
)
# These make pods even when they show no sign of it.
_WITH_DEFAULTS = any_of(
    (
        *("PrometheusAgent.monitoring.coreos.com", "ThanosRuler.monitoring.coreos.com"),
        *("LLMInferenceService.serving.kserve.io", "InferenceGraph.serving.kserve.io"),
        *("Pooler.postgresql.cnpg.io", "Dynamo*Deployment.nvidia.com", "Dynamo*Request.nvidia.com"),
    )
)
_COUNTS = ("replicas", "replicacount", "instances")
_TEXT_SIGNS = ("image", "imagename")
_PLACEMENT = ("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints")
_FREE_TEXT = ("metadata", "status", "labels", "annotations", "matchLabels", "selector")


def may_make_pods(group: str, kind: str, value: Any, settings: Settings) -> bool:
    full_name = f"{kind}.{group}"
    exempt = any_of(settings.podless_kinds)
    if _PODLESS.match(full_name) or exempt.match(kind) or exempt.match(full_name):
        return False
    return bool(_WITH_DEFAULTS.match(full_name)) or _shows_sign(value)


def _shows_sign(value: Any) -> bool:
    if isinstance(value, dict):
        return any(
            _is_sign(key, each) or _shows_sign(each)
            for key, each in value.items()
            if each and key not in _FREE_TEXT
        )
    return isinstance(value, list) and any(map(_shows_sign, value))


def _is_sign(key: str, value: Any) -> bool:
    if isinstance(value, str):
        return key.lower().endswith(_TEXT_SIGNS) or (
            key.lower().endswith(_COUNTS) and value.isdecimal()
        )
    if key == "containers":
        return isinstance(value, list)
    if key == "resources":
        return isinstance(value, dict) and not {"requests", "limits"}.isdisjoint(value)
    return key in (*_PLACEMENT, "image", "podTemplate")
