"""The views in words and tables."""
