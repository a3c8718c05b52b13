"""Prefect, in order: `server` starts `server_process`, and `train_flow` records a training's stages as `tasks`.

`scheduling` deploys the flows of `hoofbeat.flows.scheduled`, and runs a worker for them. `notifying` tells people of
a run that needs them.
"""
