"""Selection from the archive, and variation in any space."""
