"""Tables and text for the command line."""
