"""The one assessment of a change, which every command renders or scores."""
