"""Bars in (files, the exchange, a simulated market) and the store."""
