"""The vocabulary, prompts and strategies. Nothing here does I/O."""
