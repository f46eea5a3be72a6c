"""The life of a call, and retry policy. Nothing here knows about Celery."""
