"""The folders of studies and trials, which are the only source of truth."""
