"""Our rules against the real autoscalers, each with its provider of fake nodes."""
