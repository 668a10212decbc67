"""rowcast turns a table into a prediction API."""
