"""Episodes: one thing that was asked for, and what came of it. No model and no database."""
