"""The forecasts' track record, beside the baselines'."""
