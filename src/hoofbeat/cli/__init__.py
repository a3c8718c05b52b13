"""The `hoofbeat` command."""
