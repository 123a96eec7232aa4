"""The real programs that tests run against, and the means to drive them."""
