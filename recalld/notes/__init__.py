"""Notes: what was written down on purpose, and why it may be believed.

Every change is an event in the journal (`events`). A note's events fold into its state (`states`),
which `projection` stores. Its `trust` is judged from that and the checkout at every read.
"""
