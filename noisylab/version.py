"""Here, and not in the package's metadata, because a cluster's workers run the driver's files."""

__version__ = "0.2.0"
