"""Moments of aligned samples and the tests on them."""
