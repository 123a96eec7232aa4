"""What `--add-like` copies of a node."""

import pytest

from exporter.core.model.errors import InputError
from tests.scheduling.asking import ask_fit, deployment, host

NAMED_TWICE = host("gpu", 2, labels={"pool": "gpu", "topology.topolvm.io/node": "gpu"})


@pytest.mark.parametrize(("label", "replicas"), [("pool", 6), ("topology.topolvm.io/node", 2)])
def test_a_copy_keeps_its_pool_but_not_its_name(label, replicas):
    selecting = deployment("web", nodeSelector={label: "gpu"})
    assert ask_fit([NAMED_TWICE], selecting, add_like=(("gpu", 2),)).replicas == replicas


def test_the_limit_is_on_all_added_nodes_together():
    with pytest.raises(InputError, match="5001 is past the limit of 5000"):
        ask_fit([NAMED_TWICE], deployment("web"), add_like=(("gpu", 2), ("gpu", 4999)))
