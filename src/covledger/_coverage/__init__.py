"""The coverage model, and the way from report files to it."""
