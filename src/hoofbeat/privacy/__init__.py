"""What may be said about a few patients in anything that is shared.

`policy` (start here) masks counts and values. `sites` and `nested_codes` apply it to small sites and to codes.
"""
