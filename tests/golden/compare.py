"""What a release promised and today's program no longer gives."""


def losses(promised, given, path=""):
    """Keys may be added at any depth. Nothing may go, and no value, type or row may change."""
    if isinstance(promised, dict) and isinstance(given, dict):
        for key, value in promised.items():
            if key in given:
                yield from losses(value, given[key], f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif isinstance(promised, list) and isinstance(given, list) and len(promised) == len(given):
        for index, pair in enumerate(zip(promised, given, strict=True)):
            yield from losses(*pair, f"{path}/{index}")
    elif type(promised) is not type(given) or promised != given:
        yield f"{path} was {promised!r}, and is {given!r}"
