"""The training loop and what it stands on: several processes, and stopping on a signal."""
