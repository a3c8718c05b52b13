"""The `hoofbeat` command."""

import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

from hoofbeat.cli.output import FAILED, REFUSED, console, print_error
from hoofbeat.data.databases.copies import fetching_once
from hoofbeat.errors import InputError
from hoofbeat.flows.interruptions.signals import clean_exit_on_sigterm
from hoofbeat.flows.recovery import recover
from hoofbeat.gc_tuning import rare_collections
from hoofbeat.registry.failures import store_failures

# Each command is the function of that name in the module of that name.
_COMMANDS = (
    "demo size init check train export validate pool recalibrate predict serve monitor models promote rollback"
    " schedule ui"
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # its tracebacks can show local variables, and so patients' rows
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for _name in _COMMANDS.split():
    _command = getattr(import_module(f"hoofbeat.cli.{_name}"), _name)
    app.command(_name, short_help=_command.__doc__.partition("\n")[0])(_command)  # or the list cuts it short


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        console.print(f"hoofbeat {version('hoofbeat')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Diagnostic risk models from hospitals' extracts, validated at the next hospital.

    The working directory is the workspace: mlruns/, expectations/ and results/ appear there. A first study takes
    init, check, train, promote and predict, in that order.

    Exit status: 0 done; 1 the work failed; 2 the input was refused; 3 the gate said no, or monitoring found drift or
    failed performance.
    """
    recover()
    context.with_resource(fetching_once())


def main() -> None:
    try:
        with clean_exit_on_sigterm(), rare_collections(), store_failures():
            app()
    except InputError as error:
        print_error(str(error))
        sys.exit(REFUSED)
    except OSError as error:  # a full disk, a folder that is not the user's, or a store that failed
        print_error(str(error))
        sys.exit(FAILED)
    finally:
        gc.freeze()  # or Python searches every object for garbage on its way out
