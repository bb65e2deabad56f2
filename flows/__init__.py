"""Settings, the plain functions that make a run, and thin Prefect flows over them."""
