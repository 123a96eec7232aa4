"""Wire objects to the core's records, with the API server's defaults applied."""
