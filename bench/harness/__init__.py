"""The benchmark behind scripts/bench. Add a broker in peers.py, a load in scenarios.py, a goal in targets.py."""
