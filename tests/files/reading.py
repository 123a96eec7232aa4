"""What the tests of the readers share."""

import json

import pytest

from exporter.core.model.errors import InputError
from exporter.sources.files.dumps import read_files
from exporter.sources.files.manifests import read_release
from exporter.sources.workloads.profiles import profile_of


class Recorder:
    """A store that shows what it was given: wire objects by kind and key."""

    def __init__(self):
        self.kinds = {}
        self.notices = []
        self.health = None
        self.server_version = None

    def set_server_version(self, git_version):
        self.server_version = git_version

    def set_gaps(self, absent, unread_fields, gaps):
        self.absent, self.unread_fields = absent, unread_fields

    def set_unread(self, kinds):
        self.unread = kinds

    def listing(self, source):
        return _Listing(self.kinds, source)

    def keys(self, kind):
        return sorted(self.kinds[kind])


class _Listing:
    def __init__(self, kinds, source):
        self.kinds, self.source, self.items = kinds, source, {}

    def add(self, items):
        self.items.update((self.source.key(item), item) for item in items)

    def commit(self):
        self.kinds[self.source.kind] = self.items


def read(*paths):
    recorder = Recorder()
    recorder.health = read_files(list(map(str, paths)), recorder, recorder.notices.append)
    return recorder


def read_manifest(path, settings):
    return profile_of(read_release([str(path)], "default", settings))


def only_pod(profile):
    [pod_set] = profile.workload.pod_sets
    return pod_set.template


def save(path, content):
    """Writes bytes and text as they are, and anything else as JSON."""
    if not isinstance(content, bytes | str):
        content = json.dumps(content, indent=4) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def refusal(reader, *args):
    """The message with which a reader refuses its input, which must be one line."""
    with pytest.raises(InputError) as caught:
        reader(*args)
    message = str(caught.value)
    assert message.isprintable(), message
    return message
