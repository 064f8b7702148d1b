"""Serving other machines."""
