"""From one blob to its rules."""
