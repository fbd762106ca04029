"""The program behind scripts/bench. workloads.py lists what it can measure."""
