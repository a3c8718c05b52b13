"""The first screen: a few questions, answered in plain words, beside one figure.

`answers` (start here) lists them. Those on `bands`, `baselines` and `weak_spots` have their own modules, and the
figure is the `overview`.
"""
