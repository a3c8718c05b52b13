"""Turns a hospital's table into the study's variables.

It works row by row and learns nothing, so training, a batch and one request to the API all give the same values.

`harmonised` (start here) applies the `rules`, or another hospital's `local_rules`. It finds the `columns`, applies an
extract's entry to them (`sourcing`), and reads each `number_column` and the `outcomes`. Then come `deriving` and
`criteria`. `findings` says what was done to single cells, and `unknown` which values are not known.
"""

from hoofbeat.data.harmonising.harmonised import Harmonised, harmonise

__all__ = ["Harmonised", "harmonise"]
