"""What users do with rowcast, as plain functions. The Python API and the command line both call them."""
