"""The kernels that weigh past days, and read the forecasts from that weighted sample."""
