"""From one blob to its definitions and uses."""
