"""Finds the variable that each name in the study file means."""

from hoofbeat.data.extracts.drafting.aligning import ColumnGroup, reserved_columns
from hoofbeat.data.extracts.files import ExtractFile
from hoofbeat.data.names import name_key
from hoofbeat.data.problems import variable_line
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.schema import ExtractsStudy
from hoofbeat.study.variables import Criterion, Derivation


class Directory:
    """Looks variables up by the rules that match columns."""

    def __init__(self, groups: list[ColumnGroup]) -> None:
        self._groups = groups
        self._by_key: dict[str, list[ColumnGroup]] = {}
        for group in groups:
            for key in group.spellings():
                self._by_key.setdefault(key, []).append(group)

    def find(self, name: str) -> list[ColumnGroup]:
        """The closest matches. More than one means that the name is ambiguous."""
        found = self._by_key.get(name_key(name), [])
        if not found:
            found = [
                group
                for group in self._groups
                if any(name_key(c.header) == name_key(name) for c in group.columns.values())
            ]
        for spell in (str, str.casefold, name_key):
            if closer := [group for group in found if spell(group.name) == spell(name)]:
                return closer
        return found

    def require(self, name: str, key: str) -> ColumnGroup:
        found = self.find(name)
        if len(found) > 1:
            raise InputError(
                f"`{key}` names {name!r}, which could be {found[0].name!r} or {found[1].name!r}. Say which."
            )
        if not found:
            raise self.unknown(name, key)
        return found[0]

    def unknown(self, name: str, key: str) -> InputError:
        hint = suggest(name, [group.name for group in self._groups if group.columns])
        return InputError(f"`{key}` names {name!r}, but no development extract has such a variable.{hint}")


def with_derived(study: ExtractsStudy, groups: list[ColumnGroup], files: list[ExtractFile]) -> list[ColumnGroup]:
    """The derived numbers come last. An entry in `variables` for no column at all is most likely a slip."""
    by_name = {group.name: group for group in groups}
    present = [group for group in groups if group.columns]
    for name, how in study.data.derive.items():
        for file in files:
            if name in file.table.columns and file.shapes_rules.any():
                raise InputError(f"`derive` makes {name!r}, but {file.columns.source} has a column of that name.")
        if how.part is None:
            present.append(by_name.get(name) or ColumnGroup(name))
            present[-1].is_named_by_study = True
    for group in [group for group in groups if not group.columns and group not in present]:
        if not any(file.columns.match({group.name: group.spellings()}) for file in files):
            error = Directory(present).unknown(group.name, "variables")
            raise InputError(
                f"{error} If the files call it something else, add {variable_line(group.name, 'aliases: [...]')}."
            )
    return present


def ignored_groups(study: ExtractsStudy, directory: Directory, files: list[ExtractFile]) -> set[ColumnGroup]:
    ignored = set()
    for name in study.data.ignore:
        ignored.update(found := directory.find(name))
        if not found and not any(file.columns.find(name) for file in files):
            raise directory.unknown(name, "ignore")
    return ignored


def unlisted_groups(
    study: ExtractsStudy, directory: Directory, groups: list[ColumnGroup], ignored: set[ColumnGroup]
) -> set[ColumnGroup]:
    """Those that `predictors` does not name, if the study has that key, and otherwise its existing scores."""
    listed = [directory.require(name, "predictors") for name in study.data.predictors]
    if twice := [group.name for group in listed if group in ignored]:
        raise InputError(f"`predictors` names {twice[0]!r}, but `ignore` leaves it out. Take it from one of the two.")
    unlisted = (
        set(groups).difference(listed)
        if listed
        else {group for group in groups if group.name in study.search.score_columns}
    )
    if lacking := [group.name for group in groups if group in unlisted and group.name in study.search.expert]:
        raise InputError(f"`expert` names {lacking[0]!r}, but `predictors` does not. Add it there.")
    return unlisted


def adopt_spellings(
    study: ExtractsStudy, directory: Directory, ignored: set[ColumnGroup], development: list[ExtractFile]
) -> None:
    """The search and the report look these variables up by the very names that the study file uses."""
    named = {"baselines": study.search.baseline_variables, "expert": study.search.expert, "subgroups": study.subgroups}
    for key, names in (named | study.search.panel_variables).items():
        for name in names:
            if key == "subgroups" and not directory.find(name) and _is_reserved(name, study, development):
                raise InputError(
                    f"`subgroups` names {name!r}, which is no variable. Sites are always shown one by one."
                )
            group = directory.require(name, key)
            if group in ignored and key not in ("subgroups", "baselines"):
                raise InputError(f"`{key}` names {name!r}, but `ignore` leaves it out. Take it from one of the two.")
            if group.is_named_by_study and group.name != name:
                raise InputError(f"`{key}` names {name!r}, which the study elsewhere calls {group.name!r}. Use that.")
            group.name, group.is_named_by_study = name, True


def _is_reserved(name: str, study: ExtractsStudy, development: list[ExtractFile]) -> bool:
    return any(file.columns.find(name) in reserved_columns(study, file) for file in development)


def resolve_derivations(study: ExtractsStudy, directory: Directory) -> dict[str, Derivation]:
    derived: dict[str, Derivation] = {}
    for name, how in study.data.derive.items():
        if how.part is not None and not directory.find(how.part):  # a part of the patient's ID, say
            derived[name] = how
            continue
        names = tuple(directory.require(source, f"derive.{name}").name for source in how.sources)
        if later := [source for source in names if source in study.data.derive and source not in derived]:
            raise InputError(f"`derive.{name}` uses {later[0]!r}, which must be derived above it.")
        way = next(way for way in ("change", "difference", "ratio", "part") if getattr(how, way))
        derived[name] = how.model_copy(update={way: names[0] if how.part else names})
    return derived


def resolve_criteria(
    study: ExtractsStudy, key: str, directory: Directory, development: list[ExtractFile]
) -> dict[str, Criterion]:
    """A line may also be about the date, the site, the outcome or the patient, which are no variables."""
    return {
        name if _is_reserved(name, study, development) else directory.require(name, key).name: criterion
        for name, criterion in getattr(study.data, key).items()
    }
