"""Distillation: finding the few things in sessions and repositories that are worth a note.

A thread (`threads`) is folded window by window (`fold`) by a judge (`rule_judge` or
`model_judge`). What the fold holds at its end is screened and bound to code (`binder`), and waits
in the `inbox` for a person's verdict.
"""
