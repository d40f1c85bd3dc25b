"""Ledgers that go to other machines, and come from them."""
