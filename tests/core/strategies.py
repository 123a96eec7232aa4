"""Objects of every kind, drawn from few names so that they meet and replace each other."""

from hypothesis import strategies as st

from tests.support.gpu_objects import H100, bind_request, claim, device, gpu_class, resource_slice
from tests.support.objects import GPU, container, deleted, node, pod, segment, sidecar, volume

MIG, A10 = "nvidia.com/mig-1g.10gb", "nvidia.com/GA102GL_A10"
CONFIG = {
    "profiles": [
        {"name": "small", "requests": {"cpu": "100m"}, "priority": 5},
        {"name": "vm", "gpus": [{"className": "x", "count": 1}]},
    ],
    "storageClasses": {"fast": "10"},
    "nodeLabels": ["note"],
}
one_of = st.sampled_from
node_names, names, groups = one_of("abc"), one_of("pqrs"), one_of("gh")
counts = one_of(["0", "1", "2", "4", "8", "-1", "x"])
cores = one_of(["0", "1m", "0.1", "0.2", "1500m", "8", "-1", "x"])
taints = st.lists(st.just({"key": "team", "effect": "NoSchedule"}), max_size=1)


def some(**values):
    return st.fixed_dictionaries({}, optional=values)


accelerators = some(
    **dict.fromkeys([GPU, f"{GPU}.shared", MIG, A10, "amd.com/gpu"], counts),
)
requests = some(cpu=cores, memory=one_of(["1500m", "1Gi", "31Gi"]), **{GPU: counts, A10: counts})
labels = some(
    note=st.text('"\\\n{}é<', max_size=4),
    **{
        f"{GPU}.product": one_of([H100, "Tesla-T4-SHARED", "A100-SXM4-MIG-1g.5gb", "A10-4Q"]),
        f"{GPU}.count": counts,
        f"{GPU}.replicas": counts,
        f"{GPU}.memory": one_of(["30000", "81559"]),
        f"{MIG}.count": counts,
        "amd.com/gpu.product-name": st.just("MI300X"),
        "topology.kubernetes.io/zone": one_of(["z1", "z2"]),
    },
)
hami = some(**{"hami.io/node-nvidia-register": st.just("u,2,900,100,L4,0,true:")})
nodes = st.builds(
    node,
    node_names,
    st.builds(dict.__or__, some(cpu=cores, pods=counts), accelerators),
    capacity=st.just({}) | accelerators,
    labels=labels,
    annotations=hami,
    ready=one_of([True, True, False]),
    taints=taints,
)
running_pods = st.builds(
    pod,
    names,
    requests,
    node=st.none() | node_names | node_names,
    namespace=one_of(["default", "default", "kai-resource-reservation"]),
    labels=some(**{"runai-gpu-group": groups}),
    annotations=some(
        **{
            "gpu-fraction": one_of(["0.3", "0.9", "NaN"]),
            "gpu-memory": st.just("10000"),
            "hami.io/vgpu-devices-allocated": st.just("u,NVIDIA,600,0:;"),
        }
    ),
    status=some(phase=one_of(["Running", "Running", "Succeeded"]), nominatedNodeName=node_names),
    priority=one_of([0, 9]),
    initContainers=st.lists(
        st.builds(container, st.just("i"), requests) | st.builds(sidecar, st.just("s"), requests),
        max_size=1,
    ),
)
device_names = one_of(["gpu-0", "gpu-1", "mig-0"])


def _device(name):
    if name.startswith("mig"):
        return device(name, type="mig", profile="1g.10gb", parentUUID="gpu-0")
    return device(name, uuid=name)


objects = st.one_of(
    nodes,
    nodes,
    running_pods,
    running_pods,
    running_pods.map(deleted),
    st.builds(
        bind_request,
        names,
        node_names,
        st.dictionaries(groups, one_of(["", "sm-sharing"]), max_size=2),
        one_of(["0.5", "0.8", "abc"]),
        one_of(["Pending", "Succeeded", "Failed"]),
    ),
    st.builds(
        resource_slice,
        names,
        node_names,
        st.lists(device_names.map(_device), max_size=3),
        one_of([1, 2]),
    ),
    st.builds(claim, names, node_names, device_names, pods=st.lists(names, max_size=2)),
    st.builds(gpu_class, one_of("xy"), one_of([GPU, A10]), tolerations=taints),
    st.builds(volume, names, one_of(["fast", "slow"]), counts, one_of(["Bound", "Available"])),
    st.builds(segment, names, one_of(["fast", "slow"]), counts, some(node=node_names)),
)
