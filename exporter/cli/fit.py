"""`fit`: how many more of one workload."""

import sys
from dataclasses import replace
from typing import Annotated

import typer

from exporter.cli.options import flag, with_source
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.core.model.placement import Toleration
from exporter.core.model.quantity import QuantityError, parse_request
from exporter.core.model.records import Amounts
from exporter.core.model.settings import Profile
from exporter.queries.fit import fit as count_fit
from exporter.sources.files.manifest import read_manifest


@with_source
def fit(
    source: Source,
    manifest: Annotated[
        str | None, flag("--filename", "-f", help="A Pod's or a workload's manifest, or -.")
    ] = None,
    requests: Annotated[
        list[str] | None, flag("--request", metavar="NAME=QTY", help="Per replica. Repeatable.")
    ] = None,
    profile_name: Annotated[str | None, flag("--profile", help="A profile of the config.")] = None,
    tolerate: Annotated[
        list[str] | None, flag("--tolerate", metavar="KEY", help="A taint's key. Repeatable.")
    ] = None,
    priority: Annotated[
        int | None, flag("--priority", help="Also count what fits after preemption.")
    ] = None,
    replicas: Annotated[int | None, flag("--replicas", min=0, help="Exit 1 if fewer fit.")] = None,
    output: Output = Format.TABLE,
) -> None:
    """How many more of a workload fit, where, and what stops the next."""
    profile = _chosen_profile(source, manifest, requests or [], profile_name)
    profile = _tolerating(profile, tolerate or [])
    if priority is not None:
        profile = replace(profile, priority=priority)
    if replicas is not None:
        profile = replace(profile, min_replicas=replicas)
    answer = count_fit(source.sync().report, profile)
    print_answer(answer, output)
    if replicas is not None and answer.replicas < replicas:
        sys.stdout.flush()
        print(f"kube-inventory: {answer.replicas} fit, not {replicas}", file=sys.stderr)
        raise typer.Exit(1)


def _chosen_profile(
    source: Source, manifest: str | None, requests: list[str], name: str | None
) -> Profile:
    if sum(map(bool, (manifest, requests, name))) != 1:
        raise InputError("fit needs exactly one of -f MANIFEST, --request NAME=QTY, --profile NAME")
    if manifest:
        if manifest == "-" and "-" in source.paths:
            raise InputError("-f and --from cannot both read standard input")
        return read_manifest(manifest, source.settings)
    if requests:
        return Profile("request", _amounts(requests))
    profiles = {profile.name: profile for profile in source.settings.profiles}
    if name not in profiles:
        hint = did_you_mean(name or "", profiles) or f"; it has {', '.join(profiles) or 'none'}"
        raise InputError(f"--profile: the config has no profile {excerpt(name)}{hint}")
    return profiles[name]


def _tolerating(profile: Profile, keys: list[str]) -> Profile:
    for key in keys:
        if not key or "=" in key or ":" in key:
            raise InputError(f"--tolerate: give a taint's key alone, not {excerpt(key)}")
    placement = profile.placement.tolerating(Toleration(key, "Exists") for key in keys)
    return replace(profile, placement=placement)


def _amounts(flags: list[str]) -> Amounts:
    amounts: Amounts = {}
    for pair in (part for each in flags for part in each.split(",")):
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            raise InputError(f"--request: {excerpt(pair)} is not NAME=QTY, such as cpu=500m")
        if name in amounts:
            raise InputError(f"--request: {name} is given twice")
        if name == "pods":
            raise InputError("--request: each replica takes one of pods by itself; leave it out")
        try:
            amounts[name] = parse_request(text, name)
        except QuantityError as error:
            raise InputError(f"--request {name}: {error}") from None
    return amounts
