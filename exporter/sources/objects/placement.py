"""Where a pod may go, from the spec of a running pod, a manifest or a profile."""

from exporter.core.model.placement import Placement, Requirement, Term
from exporter.sources.objects import wire


def to_placement(spec: wire.PodSpec) -> Placement:
    required = spec.affinity.node_affinity.required if spec.affinity else None
    return Placement(spec.node_selector, to_terms(required) if required else None, spec.tolerations)


def to_terms(selector: wire.NodeSelector) -> tuple[Term, ...]:
    return tuple(
        Term(to_requirements(term.match_expressions), to_requirements(term.match_fields))
        for term in selector.node_selector_terms
    )


def to_requirements(expressions: tuple[wire.Expression, ...]) -> tuple[Requirement, ...]:
    return tuple(Requirement(each.key, each.operator, each.values) for each in expressions)
