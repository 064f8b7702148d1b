"""Installing the daemon as a service of the user's."""
