"""What is computed for a day, and how it is scored. Arrays in, typed results out, no files."""
