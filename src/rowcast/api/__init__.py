"""The Python API. Its public names are those of `rowcast` itself."""
