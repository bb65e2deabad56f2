"""The morning note: one page without scripts, for a symbol or for a desk."""
