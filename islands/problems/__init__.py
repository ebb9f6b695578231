"""What is optimized: the problem interface, a user's function, and its fingerprint."""
