"""Bars in, features and targets out."""
