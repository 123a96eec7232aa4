"""Dynamic Resource Allocation: the devices of every driver, and the selectors that choose them."""
