"""Makes a run take effect whole or not at all, however it is stopped.

An `attempt` (start here) writes its results in a draft folder, and keeps its state in the `journal`. `signals` holds
Ctrl-C back while the results are moved in.
"""
