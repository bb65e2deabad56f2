"""The Kohonen networks' training and search."""
