"""Sessions, projects, tenants, receipts and dead letters, as they are stored."""
