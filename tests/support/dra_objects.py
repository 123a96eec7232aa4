"""Terse builders of DRA objects of any driver. The real API server accepts them all."""

API = "resource.k8s.io/v1"
AMD, NIC = "gpu.amd.com", "nic.example.com"


def part(name, capacity=None, counters=None, fields=None, **attributes):
    """A device. `counters` is by counter set, and a `version:` prefix makes a version."""
    item = {"name": name, "attributes": {k: _attribute(v) for k, v in attributes.items()}}
    if capacity:
        item["capacity"] = {
            key: value if isinstance(value, dict) else {"value": str(value)}
            for key, value in capacity.items()
        }
    if counters:
        item["consumesCounters"] = [
            {"counterSet": key, "counters": {"units": {"value": str(units)}}}
            for key, units in counters.items()
        ]
    return item | (fields or {})


def _attribute(value):
    if isinstance(value, str) and value.startswith("version:"):
        return {"version": value.removeprefix("version:")}
    return {{bool: "bool", int: "int", str: "string"}[type(value)]: value}


def parts(count, prefix="d", **more):
    return [part(f"{prefix}{number}", **more) for number in range(count)]


def shareable(name, size, attributes=None, **policy):
    memory = {"value": size} | ({"requestPolicy": policy} if policy else {})
    fields = {"allowMultipleAllocations": True}
    return part(name, {"memory": memory}, fields=fields, **attributes or {})


def taint(key, effect="NoSchedule", value=""):
    return {"key": key, "effect": effect, "value": value}


def offered(
    where, devices, driver=AMD, *, pool=None, name=None, slices=1, generation=1, counters=None
):
    """A ResourceSlice. `where` is a node's name, labels that select nodes, or None for all."""
    if isinstance(where, dict):
        terms = [{"key": k, "operator": "In", "values": [v]} for k, v in where.items()]
        spec = {"nodeSelector": {"nodeSelectorTerms": [{"matchExpressions": terms}]}}
    else:
        spec = {"nodeName": where} if where else {"allNodes": True}
    pool = pool or where
    if counters:
        spec["sharedCounters"] = [
            {"name": key, "counters": {"units": {"value": str(units)}}}
            for key, units in counters.items()
        ]
    spec |= {
        "driver": driver,
        "pool": {"name": pool, "generation": generation, "resourceSliceCount": slices},
        "devices": devices,
    }
    return _object("ResourceSlice", name or f"{pool}-{driver}", spec)


def device_class(name, *expressions, resource=None, created=None):
    """Without expressions it selects the devices of the driver of that name."""
    spec = {"selectors": _selectors(expressions or [f"device.driver == '{name}'"])}
    item = _object(
        "DeviceClass", name, spec | ({"extendedResourceName": resource} if resource else {})
    )
    if created:
        item["metadata"]["creationTimestamp"] = created
    return item


def taint_rule(name, taint, *expressions, **selector):
    if expressions:
        selector["selectors"] = _selectors(expressions)
    item = _object("DeviceTaintRule", name, {"deviceSelector": selector, "taint": taint})
    return item | {"apiVersion": "resource.k8s.io/v1alpha3"}


def ask(count=1, *expressions, of=AMD, **more):
    """One request. A count of "all" is allocationMode All."""
    mode = {"allocationMode": "All"} if count == "all" else {"count": count}
    return {"deviceClassName": of, "selectors": _selectors(expressions)} | mode | more


def claim_spec(*requests, constraints=()):
    """Requests are named r0, r1, ... A list of them is a `firstAvailable`."""
    named = [
        {"name": f"r{number}"}
        | (
            {"firstAvailable": [each | {"name": f"s{at}"} for at, each in enumerate(request)]}
            if isinstance(request, list)
            else {"exactly": request}
        )
        for number, request in enumerate(requests)
    ]
    return {"devices": {"requests": named, "constraints": list(constraints)}}


def claim_template(name, *requests, namespace="default", constraints=()):
    spec = {"spec": claim_spec(*requests, constraints=constraints)}
    return _object("ResourceClaimTemplate", name, spec, namespace=namespace)


def new_claim(name, *requests, namespace="default", constraints=()):
    spec = claim_spec(*requests, constraints=constraints)
    return _object("ResourceClaim", name, spec, namespace=namespace)


def held(name, pool, *devices, driver=AMD, pods=(), node=None, share=None, namespace="default"):
    """An allocated claim. `share` is how much memory it takes of each device."""
    result = {"request": "r0", "driver": driver, "pool": pool}
    if share:
        result |= {"shareID": _uid(name), "consumedCapacity": {"memory": share}}
    allocation = {"devices": {"results": [result | {"device": each} for each in devices]}}
    if node:
        named = {"key": "metadata.name", "operator": "In", "values": [node]}
        allocation["nodeSelector"] = {"nodeSelectorTerms": [{"matchFields": [named]}]}
    users = [{"resource": "pods", "name": each, "uid": _uid(each)} for each in pods]
    item = new_claim(name, ask(len(devices), of=driver), namespace=namespace)
    return item | {"status": {"allocation": allocation, "reservedFor": users}}


def using(*templates, claims=()):
    """For a pod's spec."""
    sources = [{"resourceClaimTemplateName": name} for name in templates]
    sources += [{"resourceClaimName": name} for name in claims]
    return {"resourceClaims": [each | {"name": f"c{at}"} for at, each in enumerate(sources)]}


def _uid(name):
    return f"00000000-0000-4000-8000-{int.from_bytes(name.encode()) % 10**12:012}"


def _selectors(expressions):
    return [{"cel": {"expression": each}} for each in expressions]


def _object(kind, name, spec, **metadata):
    return {"apiVersion": API, "kind": kind, "metadata": {"name": name} | metadata, "spec": spec}
