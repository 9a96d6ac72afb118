"""From decisions on labels to a mended copy of the user's data."""
