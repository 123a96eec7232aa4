"""What `serve` runs: routes, TLS and passwords, and the live inventory."""
