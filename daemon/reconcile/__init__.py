"""Comparing the disk with the log, on a hub or from a joined machine."""
