"""Lists of pods as protobuf, which the API server writes and we read at half the cost of JSON."""

PROTOBUF = "application/vnd.kubernetes.protobuf"
MAGIC = b"k8s\0"  # each reply begins with it
