"""One trial: its config, the one loop, evaluation and its folder. Nothing here imports Ray."""
