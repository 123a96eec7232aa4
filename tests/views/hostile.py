"""A cluster whose every name and label tries to be more than text."""

from tests.support.gpu_objects import gpu_class
from tests.support.kueue import flavor, group, pod_set, queue, workload
from tests.support.objects import GPU, node, pod, volume

TEXT = '<script>document.title="owned"</script>\'"\\ [bold red]x[/] {{7*7}} :smile:\n\x1b[2J\x9b?#/'
SHOWN = TEXT.replace("\n", "\\n").replace("\x1b", "\\x1b").replace("\x9b", "\\x9b")

OBJECTS = [
    node(
        TEXT,
        {GPU: 1, TEXT: 1},
        labels={"karpenter.sh/nodepool": TEXT, f"{GPU}.product": f"X-MIG-{TEXT.split()[0]}"},
        taints=[{"key": TEXT, "value": TEXT, "effect": "NoSchedule"}],
    ),
    pod(
        TEXT,
        {GPU: 2, TEXT: 2},
        node=TEXT,
        namespace=TEXT,
        labels={"runai-gpu-group": TEXT},
        annotations={"gpu-fraction": "0.5"},
    ),
    gpu_class(TEXT, TEXT, model=TEXT),
    volume("v", TEXT, "1"),
]
QUEUES = [
    flavor(TEXT, {}),
    *queue(TEXT, group(TEXT, **{TEXT: 1}), cohortName=TEXT),
    workload(TEXT, TEXT, pod_set({TEXT: 2}), owner="Job/x"),
]
