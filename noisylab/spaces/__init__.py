"""The YAML language of a study, and its expansion into a plan."""
