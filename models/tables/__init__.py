"""The one reader and writer of tables. It imports polars, so servers load it on first use."""
