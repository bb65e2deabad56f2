"""A map of the market and a regime call."""
