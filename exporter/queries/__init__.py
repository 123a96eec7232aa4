"""One file for each question, with its typed answer."""
