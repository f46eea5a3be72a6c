"""One call to one API. Nothing is imported here, so that prices load without an SDK."""
