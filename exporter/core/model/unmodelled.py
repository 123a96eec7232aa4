"""The one table of what makes a count uncertain. docs/unmodelled.md lists it."""

from enum import StrEnum
from typing import Self


class Unmodelled(StrEnum):
    meaning: str

    def __new__(cls, name: str, meaning: str = "") -> Self:
        cause = str.__new__(cls, name)
        cause._value_, cause.meaning = name, meaning
        return cause

    def of(self, subject: str) -> str:
        """The cause with the name of what has it."""
        return f"{self} {subject}"

    SCHEDULER = "another scheduler", "The pod names a scheduler whose rules are its own."
    GATES = "scheduling gates", "Whatever lifts a gate may also narrow the pod's nodes."
    GANG = "pod group", "The scheduler binds none of the group until its minimum fits."
    DECLARED_FEATURES = "declared features", "The pod needs a feature that its node must declare."
    QUEUE = "queue", "Kueue must admit the workload first, and the input lacks its objects."
    QUEUE_WAIT = "queue wait:", "The workload must wait for other Workloads to end or to go first."
    QUEUE_PREEMPTION = "queue preemption in", "That ClusterQueue may evict other Workloads for it."
    QUEUE_FAIR_SHARING = "queue fair sharing in", "Shares of past or present use set the order."
    QUEUE_CHECK = "queue admission check", "It may refuse, add nodes or pick another cluster."
    QUEUE_FLAVORS = "queue flavors of", "The pods may get more than one of that queue's flavors."
    QUEUE_CONFIGURATION = (
        "queue configuration",
        "Kueue may charge the pods under other names than they request, as it does for DRA.",
    )
    QUEUE_TOPOLOGY = (
        "queue topology",
        "Kueue picks the nodes without regard to the pods' affinity, spread, ports or volumes.",
    )
    UNREADABLE_QUEUE = "queue with an unreadable value", "An object of Kueue's is damaged."
    EXCLUSIVE_TOPOLOGY = "exclusive topology", "Each group wants a domain that no other group uses."
    SECOND_TOPOLOGY = (
        "second topology",
        "The pods must also share a domain by another label, or with running pods that stay.",
    )
    UNKNOWN_KIND = "unknown kind", "The object shows a sign of making pods, which we cannot count."
    OPERATOR = (
        "left to the operator:",
        "By this, an operator may add pods, containers or rules that are not counted.",
    )
    SERVING_RUNTIME = (
        "serving runtime",
        "KServe's runtime may add containers, rules or tolerations.",
    )
    RUNTIME_REQUESTS = (
        "requests of the runtime",
        "The model leaves its CPU or memory to KServe's runtime. 1 core and 2Gi are counted.",
    )
    NO_TEMPLATE = "template not given", "The pods come from another object, which the input lacks."
    TOLERATED_DEAD_NODE = (
        "tolerates a dead node",
        "The scheduler may send the pod there, where it never starts.",
    )
    ROLLBACK = (
        "possible rollback of",
        "Its rollout has not ended. If the manifest is the earlier template, those pods stay.",
    )
    HOOK = (
        "whether this hook runs:",
        "It has no room. Helm would skip it at this install or upgrade, and Argo CD would not.",
    )
    STAGES = "stages", "Some of a JobSet's Jobs wait for others to end; only the first are counted."
    REPLICA_LABELS = "label that differs by replica", "A rule selects by a label such as an index."
    LIMIT_RANGES = "several LimitRanges", "They give different defaults, and any of them may win."
    INJECTION = "injection", "A webhook may add containers, requests or rules that are not counted."
    RESOURCE_TOLERATION = (
        "ExtendedResourceToleration",
        "Nothing says whether this admission plugin is on. It is counted as on.",
    )
    NODE_SELECTOR = (
        "PodNodeSelector",
        "Nothing says whether the namespace's node selector is enforced. It is not counted.",
    )
    POD_SECURITY = (
        "Pod Security",
        "The namespace is `restricted`, and an operator has a say in the pod's security context.",
    )
    DRY_RUN = "failed dry run:", "The API server neither admitted the pod nor surely refused it."
    OBJECT_QUOTA = "object quota", "It may refuse one of the release's objects, if that is new."
    IGNORED_RESOURCE = "ignored resource", "The pod asks for a resource that is not accounted."
    GPU_FRACTIONS = "GPU fractions", "The pod asks KAI for part of a card."
    HAMI_CARDS = "HAMi cards", "HAMi also needs memory and cores on a card, beside the slot."
    OTHER_NAME = (
        "GPUs held under another name",
        "The scheduler counts cards as free that a claim or a second resource holds.",
    )
    PARTITIONED = "cards that were partitioned", "A node offers whole cards that are cut in slices."
    MPS = "MPS slots, one to a container", "NVIDIA's plugin fails a container that asks for more."
    IMMEDIATE_VOLUME = (
        "immediate volume",
        "A new claim gets its volume at once, in a place chosen without regard to the pod.",
    )
    PROVISIONING = (
        "volume being provisioned",
        "The claim is held to one node until its volume exists, which may then reach others.",
    )
    COMPETING_CLAIMS = (
        "competing claims",
        "Chance decides which claim gets a volume that suits two.",
    )
    OTHER_DRIVER = (
        "volumes of another driver",
        "A claim may get an existing volume that does not count against its class's attach limit.",
    )
    UNREADABLE_VOLUME = "unreadable volume", "That claim, volume, class or CSINode is damaged."
    CEL = "CEL selector", "It fails, costs too much or calls what we lack, and counts as true."
    SHARED_DEVICES = (
        "devices of several nodes",
        "They overlap, or a node's own devices could stand in for them or must match them.",
    )
    ALLOCATION_ERROR = "allocation error", "A request for all devices makes the scheduler give up."
    ADMIN_ACCESS = "admin access", "The pod asks for some devices with it and for others without."
    IDLE_CLAIM = "idle claim", "It is allocated and has no pod, so the scheduler may move it."
    INIT_DEVICES = (
        "devices of an init container",
        "Kubernetes 1.34 gives it its own, where DRA serves an extended resource.",
    )
    DEVICE_QUOTA = (
        "device quota",
        "It may count the claim that the scheduler makes for an extended resource.",
    )
    DEVICE_ATTRIBUTE = "list attribute", "A constraint of a claim compares lists of values."
    DAMAGED = "unreadable value in", "A DRA object that the count depends on is damaged."
    UNREAD_KIND = "unread", "That kind is forbidden or failing, or an old snapshot did not keep it."
    NO_PODS = "no pods in the input", "The dump has nodes alone, so what is free is not known."
    PARTIAL = "only some of the", "A list of nodes or pods in the dump has a `continue` token."
    EMPTY_FILE = "an empty file in the input", "Whatever failed to write it left objects out."
    STALE = "stale", "The API server has not confirmed the exporter's nodes or pods lately."
    COUNTED_AS_FULL = (
        "unreadable pod on",
        "That node counts as full of what the pod asks for, so more may fit. A `yes` stands.",
    )
    UNREADABLE_BUDGET = "unreadable budget", "It is damaged or truncated, and may hold the pod."
    UNREADABLE_POD = "unreadable constraints", "A rule of this pod or a running one is damaged."
    UNREADABLE_REQUESTS = "unreadable requests", "The pod to copy or move has a damaged request."
    TRUNCATED = "truncated", "The pod is past the bound on an object's size, and lost that field."
    TRUNCATED_POD = "lost field", "What a truncated running pod has lost could keep this one away."
    NO_NAMESPACE = "no namespace", "The profile names none, and its rules may select running pods."
    RUNNING_ANTI_AFFINITY = (
        "anti-affinity of running pods",
        "A running pod may keep this one away, if it is in that pod's namespace.",
    )
    REFUSED = "refused:", "No node is tried until this is mended, so there is no count yet."
    POOL_SIZE = (
        "new nodes of pool",
        "Only a node of a size or with a label that we have not seen could take the pod.",
    )
    LEFTOVER_CLAIMS = "leftover claims", "Claims of earlier replicas hold the next ones in place."
