class StackError(Exception):
    """The local stack cannot be installed, started or reached. The message is for the user."""
