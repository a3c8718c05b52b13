"""Turns a hospital's table into the study's variables.

It works row by row and learns nothing, so training, a batch and one request to the API all give the same values.
"""

from hoofbeat.data.harmonising.harmonised import Harmonised, harmonise

__all__ = ["Harmonised", "harmonise"]
