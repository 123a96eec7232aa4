"""PromQL that counts each cluster once, however many replicas watch it."""

NODE_KINDS = "nodes|pods"
FIT_KINDS = "nodes|pods|gpuclasses"
GPU_KINDS = (
    "nodes|pods|resourceslices|resourceclaims|deviceclasses|devicetaintrules"
    "|bindrequests|gpuclasses"
)
STORAGE_KINDS = "persistentvolumes|csistoragecapacities"

# Where no series has a cluster label, the variable is empty and so matches them all.
CLUSTER = 'cluster="$cluster"'
SCOPE = f'{CLUSTER}, job=~"$job"'


def series(name: str, where: str = "") -> str:
    return f"kube_inventory_{name}{{{_join(SCOPE, where)}}}"


def recorded(name: str, where: str = "") -> str:
    """A recording rule's series, which have no job."""
    return f"{name}{{{_join(CLUSTER, where)}}}"


def fresh(expression: str, kinds: str = NODE_KINDS) -> str:
    """Leaves out replicas whose view of these kinds is stale or incomplete."""
    of_kinds = f'kind=~"{kinds}"'
    unusable = f"{series('stale', of_kinds)} == 1 or {series('synced', of_kinds)} == 0"
    return f"{expression} unless on (cluster, job, instance) ({unusable})"


def aggregate(operator: str, by: str, expression: str) -> str:
    return f"{operator} by ({_join('cluster', by)}) ({expression})"


def or_zero(expression: str, known: str) -> str:
    """Zero where the expression is empty and `known` is not. With neither, nothing."""
    return f"{expression} or 0 * {aggregate('group', '', known)}"


def room(name: str, by: str = "", where: str = "", kinds: str = NODE_KINDS) -> str:
    """A figure of what there is. Should replicas differ, the lowest."""
    return aggregate("min", by, fresh(series(name, where), kinds))


def load(name: str, by: str = "", where: str = "", kinds: str = NODE_KINDS) -> str:
    """A figure of what is taken or wrong. Should replicas differ, the highest."""
    return aggregate("max", by, fresh(series(name, where), kinds))


def gpus(by: str, where: str) -> str:
    ledger = room("gpus", "vendor, sku, resource, kind, pool, zone, state", where, GPU_KINDS)
    return aggregate("sum", by, ledger)


def _join(*parts: str) -> str:
    return ", ".join(filter(None, parts))
