"""Jobs and verdicts as people and their tools read them: text, exports and quality gates."""
