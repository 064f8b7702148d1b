"""Briefs: what is put in front of an agent unasked, and the proof that it arrived.

`composing` picks `items` for a hook's `call`, `frame` makes one safe block of them, and `receipts`
finds that block's marker in the captured transcript.
"""
