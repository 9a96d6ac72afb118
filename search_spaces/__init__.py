"""The shipped spaces, as YAML."""
