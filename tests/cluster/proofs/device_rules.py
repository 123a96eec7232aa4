"""Dynamic resource allocation: classes, CEL selectors, claims and their templates."""

from random import Random

from tests.cluster.proofs.rule import SMALL, Rule
from tests.cluster.proofs.trials import Trial, manifest, name_of
from tests.support.gpu_objects import DRIVER, claim, device, resource_slice
from tests.support.objects import Object

DRA = "resource.k8s.io/v1"
MODELS = (
    ("NVIDIA H100 80GB HBM3", "80Gi"),
    ("NVIDIA A100-SXM4-40GB", "40Gi"),
    ("NVIDIA L4", "23Gi"),
)
ATTRIBUTES = f"device.attributes['{DRIVER}']"
SELECTORS = (
    f"{ATTRIBUTES}.productName.contains('100')",
    f"{ATTRIBUTES}.productName.lowerAscii().matches('^.*(h100|l4).*$')",
    f"device.capacity['{DRIVER}'].memory.compareTo(quantity('40Gi')) >= 0",
    f"{ATTRIBUTES}.driverVersion.isGreaterThan(semver('550.0.0'))",
    f"cel.bind(gpu, {ATTRIBUTES}, gpu.index < 3 && gpu.type == 'gpu')",
    f"has({ATTRIBUTES}.fabric) && {ATTRIBUTES}.fabric == 'nvlink'",
)


def devices(rng: Random, trial: Trial) -> Rule:
    name = trial.own("gpu")
    selectors = [{"cel": {"expression": f"device.driver == '{DRIVER}'"}}]
    trial.add(manifest(DRA, "DeviceClass", name, spec={"selectors": selectors}))
    for node in trial.nodes:
        if rng.random() < 0.85:
            _add_devices(rng, trial, node, name)

    def request(**fields: object) -> Object:
        chosen = [{"cel": {"expression": rng.choice(SELECTORS)}}] if rng.random() < 0.6 else []
        return {"deviceClassName": name, "selectors": chosen} | fields

    def exactly(request_name: str = "gpu", **fields: object) -> Object:
        return {"name": request_name, "exactly": request(**fields)}

    options = [request(name="many", count=3), request(name="one")]
    wanted = rng.choice(
        [
            {"requests": [exactly()]},
            {"requests": [exactly()]},
            {"requests": [exactly(count=2)]},
            {"requests": [exactly(count=2)], "constraints": [{"matchAttribute": f"{DRIVER}/numa"}]},
            {"requests": [exactly(allocationMode="All")]},
            {"requests": [{"name": "gpu", "firstAvailable": options}]},
            {"requests": [exactly(), exactly("second")]},
        ]
    )
    spec = {"devices": wanted}
    if rng.random() < 0.2:
        trial.add(manifest(DRA, "ResourceClaim", "gpu", trial.namespace, spec=spec))
        source = {"resourceClaimName": "gpu"}
    else:
        trial.add(
            manifest(DRA, "ResourceClaimTemplate", "gpu", trial.namespace, spec={"spec": spec})
        )
        source = {"resourceClaimTemplateName": "gpu"}
    return Rule(
        {"resourceClaims": [{"name": "gpu"} | source]}, {"resources": {"claims": [{"name": "gpu"}]}}
    )


def _add_devices(rng: Random, trial: Trial, node: Object, device_class: str) -> None:
    product, memory = rng.choice(MODELS)
    version = rng.choice(["535.1.0", "570.2.1", "570.2.1"])
    fabric = rng.choice([{}, {"fabric": "nvlink"}, {"fabric": "nvlink"}])
    cards = [device(f"gpu-{n}", product, memory, **fabric) for n in range(rng.choice([1, 2, 4, 4]))]
    for index, card in enumerate(cards):
        card["attributes"] |= {
            "index": {"int": index},
            "numa": {"int": rng.randint(0, 1)},
            "driverVersion": {"version": version},
        }
    trial.add(resource_slice(name_of(node), name_of(node), cards))
    if rng.random() < 0.3:
        held = trial.add(claim(name_of(node), name_of(node), "gpu-0", namespace=trial.namespace))
        held["spec"]["devices"]["requests"][0]["exactly"]["deviceClassName"] = device_class
        uses = [{"name": "gpu", "resourceClaimName": name_of(held)}]
        trial.add_pod(node, SMALL, resourceClaims=uses)
