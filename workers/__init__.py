"""The worker and dispatcher processes."""
