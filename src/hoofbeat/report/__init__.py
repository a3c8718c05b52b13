"""The report, which only words and draws: `validation` works out its figures.

- `findings`: `gather` makes a trained model's report and `gather_frozen` a frozen one's. `writing` saves either.
- `results`: what every part is written from: a validation and, after training, a `search_account`.
- `first_screen/`, `summary`, `methods_text`, `design_text`: the first screen, summary.json, and the methods.
- `sections/`: one function for each section, which returns `blocks` and draws with `plots/`. To add a section, write
  such a function and list it in `contents`.
- `pooled`, `recalibration`: the reports of `hoofbeat pool` and `hoofbeat recalibrate`.
- `card`, with its `card_design` and `card_figures`: the page that goes with an exported model.
- `drift`: the page of an external site or a monitored batch.
- `written/`: a points score or an equation on paper.
- `page`, `templates/`, `grids`, `wording`: blocks as HTML, and numbers as text.
"""
