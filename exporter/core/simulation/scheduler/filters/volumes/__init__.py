"""What the four volume filters share."""
