"""What rowcast reads of Arrow's and Parquet's own descriptions of a table, before polars reads its cells."""
