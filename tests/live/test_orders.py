"""The soak's clusters have the same series in whatever order their objects have arrived."""

import os
from random import Random

import pytest

from exporter.views.metrics.exposition import render_once
from tests.core.model import Model
from tests.live.churn import CONFIG, Churn
from tests.live.numbered import KINDS, NAMES, numbered
from tests.support.exporter import Metrics


def series_of(objects):
    model = Model(*objects, **CONFIG)
    return Metrics(render_once(model.inventory.report(), model.health).decode()).inventory()


@pytest.mark.parametrize("seed", range(int(os.environ.get("ORDER_CLUSTERS", "3"))))
def test_the_work_of_the_background_too(seed):
    random = Random(seed)
    objects = [each for each in Churn(None, seed).nodes_and_pods() if random.random() < 0.7]
    for kind, row in KINDS.items():
        names = random.sample(NAMES, random.randint(0, 1 if kind == "configmaps" else len(NAMES)))
        objects += (numbered(kind, name, random.choice(row.numbers)) for name in names)
    assert series_of(objects) == series_of(objects[::-1])
