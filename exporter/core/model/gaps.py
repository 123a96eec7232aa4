"""What a dump shows itself to lack. A snapshot that is taken from it keeps this."""

from msgspec import Struct

from exporter.core.model.records import Kind


class Gaps(Struct, frozen=True, rename="camel", omit_defaults=True):
    no_pods: bool = False
    no_claims: bool = False  # though it has ResourceSlices
    partial: tuple[str, ...] = ()  # kinds of which some objects are known to be missing
    empty_file: bool = False  # what a kubectl that failed leaves, so any kind may be missing
    only_namespace: str = ""  # that of every pod

    def lack_some(self, kind: Kind) -> bool:
        return kind in self.partial or (kind is Kind.PODS and (self.no_pods or self.empty_file))

    @property
    def hide_requests(self) -> bool:
        """Whether pods that take room may be missing."""
        return self.lack_some(Kind.PODS)

    @property
    def hide_devices_in_use(self) -> bool:
        return self.hide_requests or self.no_claims or Kind.RESOURCE_CLAIMS in self.partial
