"""Where steps and evaluations run: in this process, or on Ray actors."""
