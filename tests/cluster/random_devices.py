"""Seeded clusters with DRA devices, and pods that ask for them."""

import random
from typing import NamedTuple

from tests.support.dra_objects import (
    AMD,
    NIC,
    ask,
    claim_spec,
    device_class,
    held,
    offered,
    part,
    shareable,
    taint,
    taint_rule,
)
from tests.support.objects import Object, container, node

INTEL, SHARING = "gpu.intel.com", "shares.example.com"
RESOURCES = {AMD: "amd.com/gpu", INTEL: "intel.com/gpu", "large": "example.com/large-gpu"}
LARGE = f"device.capacity['{AMD}'].memory.isGreaterThan(quantity('100Gi'))"
TAINTS = [
    taint("example.com/repair"),
    taint("example.com/xid", "NoExecute", "79"),
    taint("example.com/xid", "NoSchedule", "48"),
]
TOLERATIONS = [
    {"key": "example.com/repair", "operator": "Exists"},
    {"key": "example.com/xid", "operator": "Equal", "value": "79"},
    {"key": "example.com/xid", "operator": "Exists", "effect": "NoSchedule"},
    {"operator": "Exists"},
]


class Probe(NamedTuple):
    spec: Object
    claim: Object | None = None  # the spec of a claim that each pod has to itself


class Generated(NamedTuple):
    objects: list[Object]
    probes: list[Probe]


def random_devices(seed: int) -> Generated:
    rng = random.Random(seed)
    objects = [
        device_class(AMD, resource=RESOURCES[AMD]),
        device_class(INTEL, resource=RESOURCES[INTEL]),
        device_class("large", f"device.driver == '{AMD}' && {LARGE}", resource=RESOURCES["large"]),
    ]
    names = [f"n{number}" for number in range(rng.randint(4, 6))]
    for name in names:
        plugin = {RESOURCES[AMD]: rng.randint(1, 4)} if rng.random() < 0.25 else {}
        objects.append(node(name, {"cpu": rng.choice([4, 16, 16])} | plugin))
        for driver in (AMD, INTEL):
            if rng.random() < 0.85:
                piece, *claims = _pool(rng, name, driver)
                # A claim on a card that the plugin offers too would rightly mark the count.
                objects += [piece] if plugin and driver == AMD else [piece, *claims]
    selectors = [
        {"driver": AMD, "pool": rng.choice(names), "device": "d1"},
        {"device": f"d{rng.randrange(5)}"},
        {"pool": rng.choice(names)},
        {"driver": INTEL, "device": "d0"},
        {"deviceClassName": "large", "pool": rng.choice(names)},
    ]
    for number, selector in enumerate(rng.sample(selectors, rng.randint(1, 3))):
        objects.append(taint_rule(f"rule-{number}", rng.choice(TAINTS), **selector))
    return Generated(objects, _probes(rng))


def _pool(rng: random.Random, name: str, driver: str) -> list[Object]:
    devices = [
        part(
            f"d{number}",
            {"memory": rng.choice(["64Gi", "192Gi"])},
            fields={"taints": [rng.choice(TAINTS)]} if rng.random() < 0.15 else None,
        )
        for number in range(rng.randint(2, 8))
    ]
    claims = [
        held(f"{name}-{driver}-{each['name']}", name, each["name"], driver=driver, node=name)
        for each in devices
        if rng.random() < 0.15
    ]
    return [offered(name, devices, driver), *claims]


def _probes(rng: random.Random) -> list[Probe]:
    def spec(requests: Object, **more: object) -> Object:
        return {"containers": [container("app", {"cpu": 1} | requests)]} | more

    def tolerating(count: int | str, driver: str) -> Object:
        return ask(count, of=driver, tolerations=rng.sample(TOLERATIONS, rng.randint(1, 2)))

    amd, intel, large = RESOURCES.values()
    return [
        Probe(spec({amd: rng.randint(1, 3)})),
        # The pod's own tolerations open no device.
        Probe(spec({large: rng.randint(1, 2)}, tolerations=[{"operator": "Exists"}])),
        Probe(spec({amd: 1, intel: rng.randint(1, 2)})),
        Probe(spec({}), claim_spec(tolerating(rng.choice([1, 2, "all"]), AMD))),
        Probe(spec({amd: 1}), claim_spec(tolerating(1, INTEL))),
    ]


def random_allocations(seed: int) -> Generated:
    """Where the order of allocation matters: overlapping requests, counters, shares and racks."""
    rng = random.Random(seed)
    objects = [device_class(driver) for driver in (AMD, INTEL, NIC, SHARING)]
    for number in range(3):
        name = f"n{number}"
        cards = [
            part(f"d{at}", {"memory": rng.choice(["64Gi", "192Gi"])}, numa=rng.randrange(2))
            for at in range(rng.randint(4, 9))
        ]
        cut = rng.choice([0, 0, 3])
        partitions = [
            part(f"p{at}", counters={rng.choice("xy"): size}, size=size)
            for at, size in enumerate(rng.choices([1, 1, 2, 4], k=10))
        ]
        policy = {"default": "16Gi", "validRange": {"min": "8Gi", "step": "8Gi"}}
        objects += [
            node(name, {"cpu": 16}, labels={"rack": f"r{number // 2}"}),
            offered(name, cards[cut:]),
            *([offered(name, cards[:cut], pool=f"{name}-more")] if cut else []),
            offered(name, partitions, INTEL, counters={"x": 7, "y": 7}),
            held(name, name, rng.choice(partitions)["name"], driver=INTEL, node=name),
            offered(name, [shareable("d0", rng.choice(["40Gi", "80Gi"]), **policy)], SHARING),
        ]
    for rack in ("r0", "r1"):
        links = [part(f"l{at}") for at in range(rng.randint(1, 9))]
        objects.append(offered({"rack": rack}, links, NIC, pool=rack))

    def sized(size: int) -> Object:
        return ask(1, f"device.attributes['{INTEL}'].size >= {size}", of=INTEL)

    same = [{"matchAttribute": f"{AMD}/numa"}]
    share = {"requests": {"memory": f"{rng.randint(5, 30)}Gi"}}
    claims = [
        claim_spec(ask(rng.randint(1, 2)), ask(1, LARGE), constraints=rng.choice([[], same])),
        claim_spec([ask(rng.randint(2, 3), LARGE), ask(2)], constraints=rng.choice([[], same])),
        claim_spec(*map(sized, rng.choice([[1], [2], [1, 2], [4, 1]]))),
        claim_spec(ask(1, of=SHARING, capacity=share)),
        claim_spec(ask(rng.randint(1, 2)), ask(rng.randint(1, 2), of=NIC)),
    ]
    spec = {"containers": [container("app", {"cpu": 1})]}
    return Generated(objects, [Probe(spec, claim) for claim in claims])
