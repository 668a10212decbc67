"""The record of answered rows: a folder of Parquet files, by model and day."""
