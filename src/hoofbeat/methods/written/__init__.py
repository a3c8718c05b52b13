"""Models that can be written down: a card of points, and a short equation.

1. `formula` is what gets printed, and all that scores a patient.
2. `round_numbers` places cut-offs, knots and limits.
3. `shapes` gives each variable the forms that it could take, and `selection` chooses among them.
4. `points` and `equation` turn the chosen forms into a formula.
"""
