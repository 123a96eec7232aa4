"""What `request` prints: YAML to paste, so it is never wrapped or coloured."""

import json
import re

import msgspec

from exporter.queries.resources_block import ResourcesBlock


def resources_block(answer: ResourcesBlock) -> str:
    if not answer.resources:
        return "resources: {}\n"
    block = ["resources:"]
    for side, amounts in answer.resources.items():
        block.append(f"  {side}:")
        for name, count in amounts.items():
            key = name if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._/-]*", name) else json.dumps(name)
            block.append(f"    {key}: {count}")
    if answer.tolerations:
        tolerations = json.dumps(msgspec.to_builtins(answer.tolerations))
        block.append(f"# In the pod's spec: tolerations: {tolerations}")
    return "\n".join(block) + "\n"
