"""The Celery app, its thin tasks and their chords."""
