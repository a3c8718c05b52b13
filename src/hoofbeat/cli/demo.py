"""`hoofbeat demo`."""

from pathlib import Path

from hoofbeat.cli.options import JobsOption
from hoofbeat.cli.output import console, print_places
from hoofbeat.cli.train import train_and_show
from hoofbeat.workspace import relative

_FOLDER = Path("hoofbeat-demo")


def demo(jobs: JobsOption = None) -> None:
    """Write three simulated hospitals to hoofbeat-demo/, and train on them."""
    from hoofbeat.demo.hospitals import NEW_PATIENTS, write_demo

    study = write_demo(_FOLDER)
    console.print(f"Three simulated hospitals are in {_FOLDER}/. No row is a real patient.", style="bold")
    trained = train_and_show(study, effort="quick", jobs=jobs)
    print_places(
        {
            "Report": relative(trained.report),
            "Study": str(study),
            "Next": f"hoofbeat promote {study}",
            "then": f"hoofbeat serve {study}",
            "or": f"hoofbeat predict {study} {_FOLDER / NEW_PATIENTS} --site north --out risks.csv",
        }
    )
