"""One trial: the one loop, evaluation and checkpoints. Nothing here imports Ray."""
