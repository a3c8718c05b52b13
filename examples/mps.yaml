# The mps recipe on simulated diagnosis flags. Write them first: python examples/simulate_mps.py
name: mps
extracts:
  - {path: data/mps.csv, site: simulated}
outcome: {column: y, positive: [1], label: simulated mucopolysaccharidosis}
folds: fold
recipe: mps
# An imperfect expert: ten of the twenty flags that matter, and twenty that do not.
expert: [dx10, dx11, dx12, dx13, dx14, dx15, dx16, dx17, dx18, dx19, dx20, dx21, dx22, dx23, dx24, dx25, dx26, dx27,
         dx28, dx29, dx30, dx31, dx32, dx33, dx34, dx35, dx36, dx37, dx38, dx39]
