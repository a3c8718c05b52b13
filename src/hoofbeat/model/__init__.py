"""The finished model: raw values in, risks out, by the rules that it was trained with.

- `finished`: a `Model` joins a contract to what the search fitted, and scores tables. Start here.
- `contract`: what it promises about its inputs and its risks. `drafting` makes a new model's.
- `misreading`, `row_notes`: why a table is refused, and why a row's risk is in doubt.
- `recalibrating`, `recalibration`: a model updated on local rows, and what its contract keeps of that.
- `scoring`, `screening`: a file's risks, and a population's ranking, with `reasons`. `backtest` screens past dates.
- `sending`, `exported`: what is taken out of a model before it is sent, and the folder that it is sent in.
- `local_study`: the study that `hoofbeat init --model` drafts where it arrives.
- `fitted_format`, `fitted_layout`, `classifier_check`: how what was fitted is saved, and whether it can be.
"""
