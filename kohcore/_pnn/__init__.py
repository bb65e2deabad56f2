"""How the PNN estimator runs `pnn_layers` on many queries, and its search for bandwidths."""
