"""Selectors of nodes and of labels."""

from exporter.core.model.placement import Placement, PodSelector, Requirement, Term
from exporter.sources.objects import wire


def to_placement(spec: wire.PodSpec) -> Placement:
    required = spec.affinity.node_affinity.required if spec.affinity else None
    return Placement(spec.node_selector, to_terms(required) if required else None, spec.tolerations)


def to_terms(selector: wire.NodeSelector) -> tuple[Term, ...]:
    return tuple(map(to_term, selector.node_selector_terms))


def to_term(term: wire.NodeSelectorTerm) -> Term:
    return Term(to_requirements(term.match_expressions), to_requirements(term.match_fields))


def to_requirements(expressions: tuple[wire.Expression, ...]) -> tuple[Requirement, ...]:
    return tuple(Requirement(each.key, each.operator, each.values) for each in expressions)


def to_selector(selector: wire.LabelSelector | None) -> PodSelector | None:
    if selector is None:
        return None
    return (
        *(Requirement(key, "In", (value,)) for key, value in sorted(selector.match_labels.items())),
        *to_requirements(selector.match_expressions),
    )


def is_valid(selector: PodSelector | None) -> bool:
    """Whether the scheduler could parse this label selector."""
    return all(
        each.operator in (("In", "NotIn") if each.values else ("Exists", "DoesNotExist"))
        for each in selector or ()
    )
