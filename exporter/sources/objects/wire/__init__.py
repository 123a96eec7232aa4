"""The fields that several kinds share, as JSON has them. The rest are in each kind's file.

Whatever is not named is skipped while decoding, so env values, commands and images are
never held.
"""

# ruff: noqa: F403
from exporter.sources.objects.wire.meta import *
from exporter.sources.objects.wire.pods import *
from exporter.sources.objects.wire.volumes import *
