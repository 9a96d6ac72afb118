"""What a study runs next and what it stops, in plain Python. Ray Tune carries it out."""
