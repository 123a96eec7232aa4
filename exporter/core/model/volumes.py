"""What the core keeps of the objects that decide where a pod's volumes can be."""

from typing import NamedTuple

from exporter.core.model.constraints import VolumeRequest
from exporter.core.model.placement import Term
from exporter.core.model.records import Record


class InTreePlugin(NamedTuple):
    source: str  # the key in a volume
    provisioner: str
    driver: str  # the CSI driver whose attach limit its disks count against


IN_TREE_PLUGINS = (
    InTreePlugin("awsElasticBlockStore", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"),
    InTreePlugin("azureDisk", "kubernetes.io/azure-disk", "disk.csi.azure.com"),
    InTreePlugin("cinder", "kubernetes.io/cinder", "cinder.csi.openstack.org"),
    InTreePlugin("gcePersistentDisk", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"),
    InTreePlugin("portworxVolume", "kubernetes.io/portworx-volume", "pxd.portworx.com"),
)
DRIVER_OF_SOURCE = {plugin.source: plugin.driver for plugin in IN_TREE_PLUGINS}
DRIVER_OF_PROVISIONER = {plugin.provisioner: plugin.driver for plugin in IN_TREE_PLUGINS}


class VolumeClaim(Record, frozen=True):
    namespace: str
    request: VolumeRequest
    volume: str = ""
    bound: bool = False  # the controller has completed the binding to `volume`
    selected_node: str = ""  # where it is being provisioned
    terminating: bool = False
    lost: bool = False
    stored: bool = True  # False for a manifest's, which the API server has not seen


class StorageClass(Record, frozen=True):
    provisioner: str
    waits_for_consumer: bool = False
    allowed_topologies: tuple[Term, ...] = ()  # none allows every node
    default: bool = False
    created: float | None = None


class CsiNode(Record, frozen=True):
    limits: dict[str, int]  # attached volumes, by driver
    drivers: frozenset[str] = frozenset()  # that are installed


class CsiDriver(Record, frozen=True):
    publishes_capacity: bool
    required_on_node: bool = False  # its volumes' pods go only where it is installed
    attaches: bool = True


class VolumeAttachment(Record, frozen=True):
    node: str
    driver: str
    volume: str
