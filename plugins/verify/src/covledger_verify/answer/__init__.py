"""From the ledgers and the assessment to a verdict."""
