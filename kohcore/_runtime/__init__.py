"""What all networks run on: compiling, SIMD vectors, threads and saving."""
