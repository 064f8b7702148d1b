"""Replacing secrets and `<private>` text before anything is queued or stored."""

from recalld.core.redaction.redactor import Redactor, Secrets, Texts

__all__ = ["Redactor", "Secrets", "Texts"]
