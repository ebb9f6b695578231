"""Genomes that describe networks, and how they are scored."""
