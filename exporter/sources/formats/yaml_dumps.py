"""YAML that may be hundreds of megabytes, on which PyYAML's nodes take four times as long."""

import math
from typing import Any

import msgspec
import yaml

from exporter.sources.formats.yaml_documents import MAX_DEPTH, NULLS, Loader


class DumpLoader(Loader):
    """Turns each item of a list of objects into JSON at once, so that it is never one tree."""

    max_values = math.inf
    alias_ratio = 50

    def compose_node(self, parent: Any, index: Any) -> Any:
        key = getattr(index, "value", None)
        is_list = self.depth == 0 or (self.depth == 1 and key == "items")
        event: Any = self.peek_event()
        start = event.start_mark
        if is_list and type(event) is yaml.SequenceStartEvent and not event.anchor:
            self.get_event()
            items = []
            while not self.check_event(yaml.SequenceEndEvent):
                items.append(msgspec.Raw(msgspec.json.encode(self._value(self.depth + 1))))
            self.get_event()
            return yaml.ScalarNode("", items, start)
        if self.depth == 1 and key not in (None, "<<") and not event.anchor:
            return yaml.ScalarNode("", self._value(1), start)
        return super().compose_node(parent, index)

    def _value(self, depth: int) -> Any:
        event: Any = self.peek_event()
        if event.anchor or event.tag or depth >= MAX_DEPTH:
            return self.construct_document(self._node(depth))
        self.get_event()
        if type(event) is yaml.ScalarEvent:
            return None if event.value in NULLS and event.implicit[0] else event.value
        if type(event) is yaml.SequenceStartEvent:
            found: Any = []
            while type(self.peek_event()) is not yaml.SequenceEndEvent:
                found.append(self._value(depth + 1))
        else:
            found = {}
            while type(key := self.peek_event()) is not yaml.MappingEndEvent:
                if type(key) is yaml.ScalarEvent and key.value != "<<" and not key.anchor:
                    self.get_event()
                    found[key.value] = self._value(depth + 1)
                else:
                    pair = self._node(depth + 1, event), self._node(depth + 1)
                    found = self.construct_document(yaml.MappingNode("", [pair])) | found
        self.get_event()
        return found

    def _node(self, depth: int, key_of: Any = None) -> Any:
        """Anchors, merges, tags and limits are left to PyYAML and `Loader`."""
        outer, self.depth = self.depth, depth
        node = super().compose_node(key_of, None)
        self.depth = outer
        return node
