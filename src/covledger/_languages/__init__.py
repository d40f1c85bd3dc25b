"""What the host asks of a language, and what it assumes of one that no plugin knows."""
