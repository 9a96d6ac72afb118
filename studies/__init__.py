"""One module per study: its space and its figures. Run one with `python -m studies.NAME`."""
