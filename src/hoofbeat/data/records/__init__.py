"""From dated records to a cohort. `cohort.py` runs these steps for training, and `screening.py` for a whole population.

1. `sql/` opens each file as a table in DuckDB.
2. `formats/` says which columns hold the patient, the date and the code, in plain tables, OMOP and FHIR.
3. `loading/` reads the people and each source once into compact tables, and accounts for the rows that it cannot use.
   `opening.py` runs these three.
4. `design/` chooses who is in the study and their index dates: matched controls, or a cohort.
5. `features/` summarises the records in each person's window, and stops for a feature that gives the outcome away.
6. `expectations.py` applies the study's Great Expectations suite.

`backtest.py` says whom screening would have met on past dates, and what became of them.

`rules.py` is what a saved model keeps of all this, and `codes/` knows what coding systems mean by their codes.
"""
