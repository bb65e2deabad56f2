"""The PNN's kernels, and its search for bandwidths."""
