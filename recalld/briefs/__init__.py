"""Briefs: what is put in front of an agent unasked.

`composer` picks `items` for a hook's call, `frame` makes one safe block of them, and `offers`
records it. `history.receipts` later finds that block's marker in the captured transcript.
"""
