"""A card or an equation on paper. All of it comes from the finished model, so an export can print it too.

`specification` puts together the `tables`, the rules for reading the `inputs`, the `example` and the nomogram.
`naming` has the words that they share.
"""
