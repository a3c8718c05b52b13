"""Reads people and records into compact tables, and checks them. Start with `records`, which holds them all.

`people` makes the `population`, and `events` loads each source, with its `times` and `source_codes`. `accounts` counts
the rows that are left out. `study_rules` drafts the rules, `ends` finds where each site's records stop, and `checks`
and `code_checks` judge what was loaded.
"""
