"""What the store says: the card, cells, comparisons, the scorecard and the report."""
