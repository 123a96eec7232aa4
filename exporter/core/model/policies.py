"""What the core keeps of the objects that admission and quota go by."""

from msgspec import Struct

from exporter.core.model.placement import Requirement, Toleration
from exporter.core.model.records import Amounts, Record


class Namespace(Record, frozen=True):
    labels: dict[str, str]
    node_selector: dict[str, str] = {}  # for its pods, where the PodNodeSelector plugin is on
    project_selector: dict[str, str] = {}  # OpenShift's, which always holds
    injectors: dict[str, bool] = {}  # well-known ones by name: whether it asks for or declines it

    def merged(self, applied: "Namespace") -> "Namespace":
        """Applying a Namespace leaves the labels and annotations that others have set."""
        return Namespace(
            self.labels | applied.labels,
            applied.node_selector or self.node_selector,
            applied.project_selector or self.project_selector,
            self.injectors | applied.injectors,
            invalid=self.invalid,
        )


class ResourceQuota(Record, frozen=True):
    namespace: str
    hard: Amounts
    used: Amounts | None  # None until the controller has written a status
    scopes: tuple[Requirement, ...] = ()  # the key is the scope's name; all must match


class Limit(Struct, frozen=True, gc=False):
    """One item of a LimitRange, with the API server's defaults."""

    type: str  # Container, Pod or PersistentVolumeClaim
    min: Amounts
    max: Amounts
    default: Amounts
    default_request: Amounts
    max_ratio: Amounts  # of limit to request


class LimitRange(Record, frozen=True):
    namespace: str
    limits: tuple[Limit, ...]


class RuntimeClass(Record, frozen=True):
    overhead: Amounts
    node_selector: dict[str, str]
    tolerations: tuple[Toleration, ...]


class PriorityClass(Record, frozen=True):
    value: int
    global_default: bool = False
    preempts: bool = True
