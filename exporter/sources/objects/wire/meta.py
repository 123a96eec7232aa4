"""What the kinds of every API group have in common."""

from typing import Annotated

from msgspec import Struct, field

# The marker lets lenient decoding read a null quantity as 0, and keep an unreadable one.
Quantity = Annotated[str, "quantity"]
Quantities = dict[str, Quantity]


class Wire(Struct, frozen=True, gc=False, rename="camel", omit_defaults=True):
    pass


class OwnerReference(Wire, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    controller: bool | None = None


class Metadata(Wire, frozen=True):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[OwnerReference, ...] = ()


class Object(Wire, frozen=True):
    metadata: Metadata = Metadata()
    # Paths of the fields that lenient decoding dropped. A field, so that a snapshot keeps them.
    unreadable: tuple[str, ...] = field(default=(), name="kubeInventoryUnreadable")


class Named(Wire, frozen=True):
    name: str = ""


class Requirements(Wire, frozen=True):
    requests: Quantities = {}
    limits: Quantities = {}


class Expression(Wire, frozen=True):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class LabelSelector(Wire, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Expression, ...] = ()


class NodeSelectorTerm(Wire, frozen=True):
    match_expressions: tuple[Expression, ...] = ()
    match_fields: tuple[Expression, ...] = ()


class NodeSelector(Wire, frozen=True):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


def api_group(api_version: str) -> str:
    return api_version.strip().rpartition("/")[0]
