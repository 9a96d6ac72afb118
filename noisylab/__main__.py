from noisylab.cli import app

app(prog_name="noisylab")
