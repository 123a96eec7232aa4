"""The protobuf number of each field of `wire.Pod`, as in k8s.io/api. None is ever reused."""

from collections.abc import Mapping

# By attribute: the number, and for a struct the numbers of its own fields too.
Numbers = Mapping[str, "int | tuple[int, Numbers]"]
INLINE = "inline"  # a message whose fields JSON has in its parent
KEYS_ONLY: Numbers = {}  # of a map
ITEMS = 2  # of a list

_NAMED: Numbers = {"name": 1}
_EXPRESSION: Numbers = {"key": 1, "operator": 2, "values": 3}
_LABEL_SELECTOR: Numbers = {"match_labels": 1, "match_expressions": (2, _EXPRESSION)}
_NODE_TERM: Numbers = {"match_expressions": (1, _EXPRESSION), "match_fields": (2, _EXPRESSION)}
_REQUIREMENTS: Numbers = {"limits": 1, "requests": 2}

_SHARED_METADATA: Numbers = {
    "namespace": 3,
    "deletion_timestamp": 9,
    "labels": 11,
    "owner_references": (13, {"kind": 1, "name": 3, "api_version": 5, "controller": 6}),
}
_METADATA: Numbers = {
    **_SHARED_METADATA,
    "name": 1,
    "resource_version": 6,
    "creation_timestamp": 8,
    "annotations": 12,
}

_CONTAINER: Numbers = {
    "name": 1,
    "ports": (6, {"host_port": 2, "container_port": 3, "protocol": 4, "host_ip": 5}),
    "resources": (8, _REQUIREMENTS),
    "volume_mounts": (9, {"bind_mount_options": 8}),
    "restart_policy": 24,
    "restart_policy_rules": (25, {"action": 1}),
}

_CLAIM_SPEC: Numbers = {
    "access_modes": 1,
    "resources": (2, _REQUIREMENTS),
    "volume_name": 3,
    "selector": (4, _LABEL_SELECTOR),
    "storage_class_name": 5,
    "volume_mode": 6,
    "volume_attributes_class_name": 9,
}
_CLAIM: Numbers = {"metadata": (1, _METADATA), "spec": (2, _CLAIM_SPEC)}
_VOLUME_SOURCE: Numbers = {
    "empty_dir": (2, {"medium": 1, "size_limit": 2}),
    "gce_persistent_disk": (3, {"pd_name": 1, "read_only": 4}),
    "aws_elastic_block_store": (4, {"volume_id": 1, "read_only": 4}),
    "iscsi": (8, {"iqn": 2, "read_only": 6}),
    "persistent_volume_claim": (10, {"claim_name": 1}),
    "rbd": (11, {"monitors": 1, "rbd_image": 2, "pool": 4, "read_only": 8}),
    "cinder": (13, {"volume_id": 1, "read_only": 3}),
    "azure_disk": (22, {"disk_uri": 2, "read_only": 5}),
    "portworx_volume": (24, {"volume_id": 1, "read_only": 3}),
    "ephemeral": (29, {"volume_claim_template": (1, _CLAIM)}),
}

_POD_TERM: Numbers = {
    "label_selector": (1, _LABEL_SELECTOR),
    "namespaces": 2,
    "topology_key": 3,
    "namespace_selector": (4, _LABEL_SELECTOR),
    "match_label_keys": 5,
    "mismatch_label_keys": 6,
}
_POD_AFFINITY: Numbers = {
    "required": (1, _POD_TERM),
    "preferred": (2, {"weight": 1, "pod_affinity_term": (2, _POD_TERM)}),
}
_SPREAD: Numbers = {
    "max_skew": 1,
    "topology_key": 2,
    "when_unsatisfiable": 3,
    "label_selector": (4, _LABEL_SELECTOR),
    "min_domains": 5,
    "node_affinity_policy": 6,
    "node_taints_policy": 7,
    "match_label_keys": 8,
}
_TOLERATION: Numbers = {"key": 1, "operator": 2, "value": 3, "effect": 4, "toleration_seconds": 5}
_POD_CLAIM: Numbers = {"name": 1, "resource_claim_name": 3, "resource_claim_template_name": 4}

_SHARED_SPEC: Numbers = {
    "volumes": (1, {INLINE: (2, _VOLUME_SOURCE)}),
    "containers": (2, _CONTAINER),
    "active_deadline_seconds": 5,
    "node_selector": 7,
    "host_network": 11,
    "scheduler_name": 19,
    "init_containers": (20, _CONTAINER),
    "tolerations": (22, _TOLERATION),
    "priority_class_name": 24,
    "priority": 25,
    "runtime_class_name": 29,
    "preemption_policy": 31,
    "overhead": 32,
    "topology_spread_constraints": (33, _SPREAD),
    "host_users": 37,
    "scheduling_gates": (38, _NAMED),
    "resource_claims": (39, _POD_CLAIM),
    "resources": (40, _REQUIREMENTS),
    "workload_ref": (42, _NAMED),
    "scheduling_group": (43, {"pod_group_name": 1}),
}

_CONTAINER_STATUS: Numbers = {
    "name": 1,
    "allocated_resources": 10,
    "resources": (11, _REQUIREMENTS),
}
_INIT_STATE: Numbers = {"state": (2, {"terminated": (3, {"exit_code": 1})})}
_NODE_ALLOCATABLE_CLAIM: Numbers = {
    "containers": 2,
    "resources": 3,
    "mapping": (4, {"name": 1, "quantity": 2}),
    "overhead": (5, {"name": 1, "per_pod": 2, "per_container": 3}),
}
_STATUS: Numbers = {
    "phase": 1,
    "conditions": (2, {"type": 1, "status": 2, "reason": 5}),
    "container_statuses": (8, _CONTAINER_STATUS),
    "init_container_statuses": (10, {**_CONTAINER_STATUS, **_INIT_STATE}),
    "nominated_node_name": 11,
    "resource_claim_statuses": (15, {"name": 1, "resource_claim_name": 2}),
    "allocated_resources": 19,
    "resources": (20, _REQUIREMENTS),
    "node_allocatable_resource_claim_statuses": (21, _NODE_ALLOCATABLE_CLAIM),
}


def _affinity(required_node_term: Numbers) -> Numbers:
    nodes: Numbers = {
        "required": (1, {"node_selector_terms": (1, required_node_term)}),
        "preferred": (2, {"weight": 1, "preference": (2, _NODE_TERM)}),
    }
    return {
        "node_affinity": (1, nodes),
        "pod_affinity": (2, _POD_AFFINITY),
        "pod_anti_affinity": (3, _POD_AFFINITY),
    }


_SPEC: Numbers = {
    **_SHARED_SPEC,
    "volumes": (1, {"name": 1, INLINE: (2, _VOLUME_SOURCE)}),
    "node_name": 10,
    "affinity": (18, _affinity(_NODE_TERM)),
}
POD: Numbers = {"metadata": (1, _METADATA), "spec": (2, _SPEC), "status": (3, _STATUS)}
# Replicas also differ in values of annotations, in the name of the service account's volume, and
# in the node that a DaemonSet pins each to.
_UNNAMED_NODES: Numbers = {**_NODE_TERM, "match_fields": (2, {})}
SHARED_BY_REPLICAS: Numbers = {
    "metadata": (1, {**_SHARED_METADATA, "annotations": (12, KEYS_ONLY)}),
    "spec": (2, {**_SHARED_SPEC, "affinity": (18, _affinity(_UNNAMED_NODES))}),
    "status": (3, _STATUS),
}
# The paths of a pod's name, resourceVersion, seconds of creation and node.
OWN_FIELDS = (((1, 1), str), ((1, 6), str), ((1, 8, 1), int), ((2, 10), str))
LIST_METADATA: Numbers = {"resource_version": 2, "next_page": 3, "remaining_item_count": 4}
REFUSAL: Numbers = {"status": (2, {"message": 3})}
