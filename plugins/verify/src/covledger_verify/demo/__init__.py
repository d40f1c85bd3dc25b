"""`covledger demo`."""
