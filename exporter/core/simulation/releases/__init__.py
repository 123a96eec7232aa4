"""Unlike pods together: what can be proven of them, with rollouts, quota and lost nodes."""
