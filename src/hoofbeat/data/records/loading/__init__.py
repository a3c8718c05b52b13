"""Reads people and records into compact tables, and checks them."""
