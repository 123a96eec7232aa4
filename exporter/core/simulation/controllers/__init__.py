"""One file for each controller: what it creates or deletes next, given its pods."""
