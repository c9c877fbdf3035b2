"""What the stages' algorithms share: kernels, threads and ragged arrays."""
