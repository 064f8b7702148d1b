"""Each use case once, with its scope, redaction and permission."""
