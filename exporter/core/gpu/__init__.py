"""Every way in which a cluster hands out accelerators."""
