"""The four verdicts."""
