"""The web page: its files, which are in `static/`, and signing in to it."""
