"""Samples of each version of the stored formats: how one is made, what it holds, and that it still opens."""
