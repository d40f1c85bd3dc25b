"""Coverage from V8's own counts, for runners that have none and for the code that a runner's own does not reach."""
