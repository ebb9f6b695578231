"""Which island steps next, which genomes are evaluated, and when the run stops."""
