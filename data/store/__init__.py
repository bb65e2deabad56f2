"""The store: a folder of Parquet and JSON that only grows. See docs/store.md for its format."""
