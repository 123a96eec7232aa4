"""Kubernetes objects as JSON has them, cut down to the fields that we use.

Whatever is not named here is skipped while decoding, so env values, commands and images are
never held.
"""

# ruff: noqa: F403
from exporter.sources.objects.wire.core import *
from exporter.sources.objects.wire.custom import *
from exporter.sources.objects.wire.meta import *
from exporter.sources.objects.wire.pods import *
from exporter.sources.objects.wire.resource import *
from exporter.sources.objects.wire.scheduling import *
from exporter.sources.objects.wire.storage import *
from exporter.sources.objects.wire.volumes import *
