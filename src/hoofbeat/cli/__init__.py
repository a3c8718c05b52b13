"""The `hoofbeat` command. `main` lists the commands, each of which has the module of its name.

They share `options` and `output`. `progress` shows a training, and `out_file` checks where a table of patients goes.
"""
