"""Packs the running Hoofbeat as a wheel, which a registered model names as its requirement.

Hoofbeat is not on PyPI, so pip must never be asked for it by name. Hoofbeat itself never imports the wheel.
The format is at https://packaging.python.org/en/latest/specifications/binary-distribution-format/.
"""

from base64 import urlsafe_b64encode
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

_PACKAGE = Path(__file__).parents[1]


def save_wheel(model_folder: Path) -> str:
    """Returns its path within the folder, which is the line for `requirements.txt`."""
    installed = distribution("hoofbeat")
    name, contents = f"hoofbeat-{installed.version}", _package_files()
    info = f"{name}.dist-info"
    for file in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        contents[f"{info}/{file}"] = (installed.read_text(file) or "").encode()
    # MLflow reuses an environment whose requirements read the same, so other code must have another file name.
    build = "0" + sha256(b"".join(contents.values())).hexdigest()[:12]
    header = f"Wheel-Version: 1.0\nGenerator: hoofbeat\nRoot-Is-Purelib: true\nBuild: {build}\nTag: py3-none-any\n"
    contents[f"{info}/WHEEL"] = header.encode()
    record = [f"{path},sha256={_checksum(data)},{len(data)}\n" for path, data in contents.items()]
    contents[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    requirement = f"wheels/{name}-{build}-py3-none-any.whl"
    (model_folder / "wheels").mkdir(exist_ok=True)
    with ZipFile(model_folder / requirement, "w", ZIP_DEFLATED) as wheel:
        for path, data in contents.items():
            wheel.writestr(path, data)
    return requirement


def _package_files() -> dict[str, bytes]:
    """From the package's folder, since an editable installation lists none of them."""
    names = {path: path.relative_to(_PACKAGE.parent) for path in sorted(_PACKAGE.rglob("*")) if path.is_file()}
    return {
        name.as_posix(): path.read_bytes()
        for path, name in names.items()
        if not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }


def _checksum(data: bytes) -> str:
    return urlsafe_b64encode(sha256(data).digest()).rstrip(b"=").decode()
