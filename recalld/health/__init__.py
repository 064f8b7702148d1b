"""Is everything captured, and do hooks deliver? The reports and what they are judged by."""
