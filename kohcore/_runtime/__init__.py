"""What all networks run on: SIMD vectors, and saving."""
