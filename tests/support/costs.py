"""Memory and work as counts, which do not depend on the machine's load."""

import sys

from msgspec import Struct, structs


def kept_bytes(root):
    """Of a record and all that it holds."""
    seen, left, size = {}, [root], 0
    while left:
        if id(each := left.pop()) in seen:
            continue
        seen[id(each)] = each
        size += sys.getsizeof(each)
        if isinstance(each, Struct):
            left += structs.astuple(each)
        elif isinstance(each, dict):
            left += [*each, *each.values()]
        elif isinstance(each, tuple | list | set | frozenset):
            left += each
    return size


def calls(work):
    """How many functions `work` calls, built-in ones too."""
    count = 0

    def note(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count
