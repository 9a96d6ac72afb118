"""From flat settings to a resolved trial: defaults, recipes, checks and keys."""
