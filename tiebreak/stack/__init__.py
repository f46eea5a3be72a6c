"""The local stack: installs the servers, and starts processes by their command lines."""
