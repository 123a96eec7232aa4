"""Rules of volumes: where they are, which can be had, how many attach, and who may share one."""

from random import Random

from tests.cluster.proofs.oracle import reachable_from
from tests.cluster.proofs.rule import SMALL, Rule
from tests.cluster.proofs.trials import HOST, ZONE, Trial, manifest, name_of
from tests.support.objects import Object, segment, volume

STORAGE = "storage.k8s.io/v1"
NO_PROVISIONER = "kubernetes.io/no-provisioner"


def bound(rng: Random, trial: Trial) -> Rule:
    zones = [trial.own(zone) for zone in [rng.choice("ab"), *rng.choice(["", "", "c"])]]
    where = rng.choice(["zone", "host", "label"])
    spec = {
        "zone": reachable_from(ZONE, *zones),
        "host": reachable_from(HOST, name_of(rng.choice(trial.nodes))),
        "label": {},
    }[where]
    disk, mount = _bound_claim(trial, "ReadWriteMany", **spec)
    if where == "label":
        disk["metadata"]["labels"] = {ZONE: "__".join(zones)}
    return Rule({"volumes": [mount]})


def unbound(rng: Random, trial: Trial) -> Rule:
    name = trial.own("unbound")
    source = rng.choice(["local"] * 4 + ["zones"] * 3 + ["capacity", "immediate"])
    claim = _claim_spec(name, "10Gi")
    if source == "local":
        _add_class(trial, name, NO_PROVISIONER)
        for node in rng.choices(trial.nodes, k=rng.randint(3, 7)):
            size = rng.choice(["5Gi", "10Gi", "10Gi", "50Gi"])
            mode = rng.choice(["Filesystem"] * 7 + ["Block"])
            _add_volume(trial, name, size, volumeMode=mode, **reachable_from(HOST, name_of(node)))
    elif source == "zones":
        zones = [trial.own(zone) for zone in rng.sample("abc", rng.randint(1, 2))]
        allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": zones}]}]
        _add_class(trial, name, trial.own("zonal.example.com"), allowedTopologies=allowed)
    elif source == "capacity":
        driver = trial.own("lvm.example.com")
        _add_class(trial, name, driver)
        trial.add(manifest(STORAGE, "CSIDriver", driver, spec={"storageCapacity": True}))
        for node in trial.nodes:
            free = segment(name_of(node), name, rng.choice(["5Gi", "1Ti"]), {HOST: name_of(node)})
            trial.add(free)["metadata"]["namespace"] = trial.namespace
    else:
        _add_class(trial, name, trial.own("slow.example.com"), volumeBindingMode="Immediate")
    if source == "immediate" or rng.random() < 0.2:
        trial.add(manifest("v1", "PersistentVolumeClaim", "shared", trial.namespace, spec=claim))
        return Rule({"volumes": [_mount("shared")]})
    return _claim_for_each_pod(rng, "data-unbound", claim)


def attach_limits(rng: Random, trial: Trial) -> Rule:
    name, driver = trial.own("attached"), trial.own("disk.example.com")
    _add_class(trial, name, driver)
    limits = []
    for node in trial.nodes:
        most = rng.choice([{"allocatable": {"count": count}} for count in (1, 1, 1, 2, 2)] + [{}])
        spec = {"drivers": [{"name": driver, "nodeID": name_of(node)} | most]}
        limits.append(trial.add(manifest(STORAGE, "CSINode", name_of(node), spec=spec)))
    for node in rng.choices(trial.nodes, k=3):
        disk, mount = _bound_claim(trial, "ReadWriteOnce", driver)
        if rng.random() < 0.7:
            trial.add_pod(node, SMALL, volumes=[mount])
        else:  # its pod is gone, and it is not yet detached
            source = {"persistentVolumeName": name_of(disk)}
            spec = {"attacher": driver, "nodeName": name_of(node), "source": source}
            trial.add(manifest(STORAGE, "VolumeAttachment", name_of(disk), spec=spec))
    if rng.random() < 0.25:
        rule = Rule({"volumes": [_bound_claim(trial, "ReadWriteMany", driver)[1]]})
    else:
        rule = _claim_for_each_pod(rng, "data-attached", _claim_spec(name, "1Gi"))
    rule.causes = limits
    return rule


def one_pod_only(rng: Random, trial: Trial) -> Rule:
    _, mount = _bound_claim(trial, "ReadWriteOncePod")
    if rng.random() < 0.2:
        trial.add_pod(rng.choice(trial.nodes), SMALL, volumes=[mount])
    return Rule({"volumes": [mount]})


def _claim_for_each_pod(rng: Random, name: str, spec: Object) -> Rule:
    if rng.random() < 0.5:
        return Rule(claim_templates=[{"metadata": {"name": name}, "spec": spec}])
    return Rule({"volumes": [{"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}]})


def _bound_claim(
    trial: Trial, mode: str, driver: str = "files.example.com", **spec: object
) -> tuple[Object, Object]:
    """Adds a volume and its claim. Returns the volume, and the entry of a pod that mounts it."""
    name = f"claim{len(trial.objects)}"
    reference = {"namespace": trial.namespace, "name": name}
    disk = _add_volume(trial, "", "1Gi", accessModes=[mode], claimRef=reference, **spec)
    disk["spec"]["csi"]["driver"] = driver
    claim = _claim_spec("", "1Gi") | {"accessModes": [mode], "volumeName": name_of(disk)}
    trial.add(manifest("v1", "PersistentVolumeClaim", name, trial.namespace, spec=claim))
    return disk, _mount(name)


def _add_volume(trial: Trial, storage_class: str, size: str, **spec: object) -> Object:
    made = volume(trial.own(f"volume{len(trial.objects)}"), storage_class, size, **spec)
    del made["status"]  # the controller sets it
    return trial.add(made)


def _add_class(trial: Trial, name: str, provisioner: str, **fields: object) -> None:
    fields = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"} | fields
    trial.add(manifest(STORAGE, "StorageClass", name, **fields))


def _claim_spec(storage_class: str, size: str) -> Object:
    return {
        "storageClassName": storage_class,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": size}},
    }


def _mount(claim: str) -> Object:
    return {"name": claim, "persistentVolumeClaim": {"claimName": claim}}
