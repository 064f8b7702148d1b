"""Tokens and joined machines, and what each may see and do."""
