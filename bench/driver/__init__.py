"""Runs herringbone and its peers on equal terms, checks their values, and prints ratios."""
