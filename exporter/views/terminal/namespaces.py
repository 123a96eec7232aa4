"""What `show namespaces` prints."""

from exporter.queries.answer import share
from exporter.queries.namespaces import NamespaceRow, Namespaces, QuotaRow
from exporter.views.formatting import human, plural, quota_resource
from exporter.views.terminal.widgets import Cell, Parts, free_bar, lines, styled, table


def namespaces(answer: Namespaces) -> Parts:
    rows = answer.namespaces
    if not rows:
        no_match = f"No namespace matches, of {answer.filtered_out} with pods or a quota."
        yield styled(no_match if answer.filtered_out else "No namespace has pods or a quota.")
        return
    yield table(
        ["NAMESPACE", ">PODS", ">CPU", ">MEMORY", "GPUS", "WAITS FOR"],
        (
            [
                row.namespace,
                *(human(row.requested.get(name, 0), name) for name in ("pods", "cpu", "memory")),
                lines(f"{human(each.gpus)} {each.sku} {each.kind}" for each in row.gpus),
                lines(_waiting(row), "yellow"),
            ]
            for row in rows
        ),
    )
    limits = [line for row in rows for each in row.quotas or () for line in _limits(row, each)]
    if limits:
        yield table(["QUOTA", "LIMITS", ">USED", ">HARD", ">LEFT"], limits)
    if rows[0].quotas is None:
        yield styled("Quotas are unknown: ResourceQuotas could not be read.", "yellow")


def _waiting(row: NamespaceRow) -> list[str]:
    found = [f"{human(each, name)} {name}" for name, each in row.pending.items() if name != "pods"]
    if row.pending_pods:
        found.insert(0, plural(row.pending_pods, "pod") + ":" * bool(found))
    return found + [f"{row.gated_pods} gated"] * bool(row.gated_pods)


def _limits(row: NamespaceRow, quota: QuotaRow) -> list[list[Cell]]:
    title = f"{row.namespace}/{quota.name}" + "".join(f" ({each})" for each in quota.scopes)
    found: list[list[Cell]] = []
    for key, hard in quota.hard.items():
        used = (quota.used or {}).get(key)
        resource = quota_resource(key)
        filled = "" if used is None else free_bar(share(used, hard) if hard else 1)
        found.append(
            ["" if found else title, key, human(used, resource), human(hard, resource), filled]
        )
    return found
