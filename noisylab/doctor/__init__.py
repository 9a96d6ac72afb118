"""`noisylab doctor`: whether studies will run on this machine."""
