"""`fit`: from its parameters to the profile that is counted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from exporter.core.model.errors import InputError, NotFoundError, did_you_mean, excerpt
from exporter.core.model.placement import Toleration
from exporter.core.model.quantity import QuantityError, parse_request
from exporter.core.model.records import Amounts
from exporter.core.model.settings import Profile
from exporter.queries.fit import Fit, fit
from exporter.questions.question import Context, Parameters
from exporter.sources.workloads.profiles import profile_of, request_profile
from exporter.sources.workloads.release import read_release


class FitParameters(Parameters, frozen=True):
    profile: str | None = None
    request: tuple[str, ...] = ()
    tolerate: tuple[str, ...] = ()
    priority: int | None = None
    replicas: Annotated[int, Meta(ge=0)] | None = None


def ask_fit(context: Context, given: FitParameters) -> Fit:
    profile = _tolerating(_chosen_profile(context, given), given.tolerate)
    if given.priority is not None:
        profile = replace(profile, priority=given.priority)
    if given.replicas is not None:
        profile = replace(profile, min_replicas=given.replicas)
    return fit(context.report(), profile)


def _chosen_profile(context: Context, given: FitParameters) -> Profile:
    manifests, name = context.manifests, given.profile
    if sum(map(bool, (manifests, given.request, name))) != 1:
        raise InputError("fit needs exactly one of -f MANIFEST, --request NAME=QTY, --profile NAME")
    if manifests:
        return profile_of(read_release(context.manifests, "default", context.settings))
    if given.request:
        return request_profile(_amounts(given.request), context.settings)
    profiles = {profile.name: profile for profile in context.settings.profiles}
    if name not in profiles:
        hint = did_you_mean(name or "", profiles) or f"; it has {', '.join(profiles) or 'none'}"
        raise NotFoundError(f"--profile: the config has no profile {excerpt(name)}{hint}")
    return profiles[name]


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
