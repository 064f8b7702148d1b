"""Memory for AI coding agents that its user can verify."""

__version__ = "0.1.0"
