"""`fit`: from its parameters to the profile that is counted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.placement import Toleration
from exporter.core.model.quantity import QuantityError, parse_request
from exporter.core.model.records import Amounts
from exporter.core.model.settings import Profile
from exporter.core.model.workloads import Like
from exporter.queries.fit import Fit, fit
from exporter.questions.changes import WhatIf, changes_of, release_of
from exporter.questions.question import Context
from exporter.sources.workloads.profiles import profile_of, request_profile


class FitParameters(WhatIf, frozen=True):
    profile: str | None = None
    request: tuple[str, ...] = ()
    like: str | None = None
    tolerate: tuple[str, ...] = ()
    priority: int | None = None
    replicas: Annotated[int, Meta(ge=0)] | None = None
    make_room: bool = False


def ask_fit(context: Context, given: FitParameters) -> Fit:
    profile = _tolerating(_chosen_profile(context, given), given.tolerate)
    if given.priority is not None:
        profile = replace(profile, priority=given.priority)
    if given.replicas is not None:
        profile = replace(profile, min_replicas=given.replicas)
    changes = changes_of(given)
    if any(number is None for _, number in changes.add_like):
        raise InputError("--add-like: fit needs NODE=N; `check` finds the number")
    return fit(context.report(), profile, changes, given.make_room, context.checkpoint)


def _chosen_profile(context: Context, given: FitParameters) -> Profile:
    manifests, name = context.manifests, given.profile
    if sum(map(bool, (manifests, given.request, name, given.like))) != 1:
        raise InputError(
            "fit needs exactly one of -f MANIFEST, --request NAME=QTY, --profile NAME,"
            " --like NAMESPACE/POD"
        )
    if manifests:
        return profile_of(release_of(context, given))
    if given.request:
        return request_profile(_amounts(given.request), context.settings, given.namespace or "")
    if given.like:
        *_, namespace, pod = [given.namespace or "", *given.like.split("/")]
        like = Like(namespace or context.namespace(), pod)
        return Profile(f"Pod/{pod}", like=like)
    return context.settings.profile(name or "")


def _tolerating(profile: Profile, keys: Sequence[str]) -> Profile:
    for key in keys:
        if not key or "=" in key or ":" in key:
            raise InputError(f"--tolerate: give a taint's key alone, not {excerpt(key)}")
    added = (Toleration(key, "Exists") for key in keys)
    return replace(profile, tolerations=(*profile.tolerations, *added))


def _amounts(flags: Sequence[str]) -> Amounts:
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
