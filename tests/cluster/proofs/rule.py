"""What one rule adds to a case, and the labels that rules share."""

from dataclasses import dataclass, field

from tests.cluster.proofs.trials import Trial
from tests.support.objects import Object

POOL_TAINT = {"key": "pool", "value": "special", "effect": "NoSchedule"}
SMALL = {"cpu": "100m", "memory": "64Mi"}


@dataclass
class Rule:
    spec: Object = field(default_factory=dict)
    container: Object = field(default_factory=dict)
    claim_templates: list[Object] = field(default_factory=list)
    # Taking the rule away removes these objects. With none, it removes the fields above.
    causes: list[Object] = field(default_factory=list)


def app(trial: Trial, name: str) -> dict[str, str]:
    return {"app": trial.own(name)}


def rack(trial: Trial) -> str:
    """A node label whose domains lie within zones. No other trial's nodes have it."""
    return f"{trial.name}.example.com/rack"


def power(trial: Trial) -> str:
    """A node label whose domains cut across zones and racks."""
    return f"{trial.name}.example.com/power"
