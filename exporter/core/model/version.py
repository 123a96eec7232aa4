"""The Kubernetes version, where the scheduler's rules depend on it."""

import re

Version = tuple[int, int]  # major, minor

ASSUMED_VERSION = (1, 34)


def parse_version(text: str) -> Version | None:
    """Of a gitVersion or a kubeletVersion, such as `v1.36.3-eks-4f2d`."""
    match = re.match(r"v?(1)\.([0-9]{1,3})\b", text)
    return (int(match[1]), int(match[2])) if match else None
