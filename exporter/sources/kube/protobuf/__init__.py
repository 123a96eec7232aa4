"""Lists of pods as protobuf, which the API server writes and we read at half the cost of JSON."""
