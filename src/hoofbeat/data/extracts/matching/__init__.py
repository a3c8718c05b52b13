"""Works out which of a hospital's columns is which known variable, for `hoofbeat init`. It only drafts study files.

The known variables are a model's inputs or another file's columns, and `described` puts both in one form. `pairing`
chooses a column for each, by `likeness` of names and by the values. `codes` and `units` say how to translate it, and
`entry` turns all that into the `rename`, `units` and `recode` of the file's extract.
"""
