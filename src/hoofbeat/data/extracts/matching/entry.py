"""A file's entry under `extracts`: what is sure is applied, and each guess waits for the user to confirm it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from hoofbeat.data.extracts.drafting.kinds import is_patient_name
from hoofbeat.data.extracts.matching.codes import UNKNOWN, holds_sex, in_order, translate
from hoofbeat.data.extracts.matching.described import Described
from hoofbeat.data.extracts.matching.pairing import Pair
from hoofbeat.data.extracts.matching.units import fit_unit
from hoofbeat.data.harmonising.columns import Columns
from hoofbeat.data.harmonising.outcomes import classify, labels_of, says_no, says_yes
from hoofbeat.data.labs.units import Conversion
from hoofbeat.data.labs.values import GRADES
from hoofbeat.data.names import name_key
from hoofbeat.data.problems import listed, yaml_text
from hoofbeat.study.extracts import Extract, Outcome
from hoofbeat.study.loading import CONFIRM

_MOST_CODES_SHOWN, _MANY = 8, 30
_BEYOND_CASE_MIX = 5  # times; where both state their unit, a smaller gap is taken to be real


@dataclass(frozen=True)
class DraftedLine:
    key: str
    value: str | dict[str, str]
    comment: str
    is_sure: bool

    def __str__(self) -> str:
        value = self.value
        if isinstance(value, dict):
            written = "{" + ", ".join(f"{yaml_text(old)}: {yaml_text(new)}" for old, new in value.items()) + "}"
        else:
            written = yaml_text(value)
        return f"{yaml_key(self.key, self.is_sure)}: {written} # {one_line(self.comment)}"


def yaml_key(key: str, is_sure: bool) -> str:
    """
    >>> print(yaml_key("Sex", False), yaml_key("MRI: spine", False))
    CONFIRM Sex "CONFIRM MRI: spine"
    """
    text, mark = yaml_text(key), CONFIRM * (not is_sure)
    return f'"{mark}{text[1:]}' if text.startswith('"') else mark + text


def one_line(text: str) -> str:
    """A line break in a name would end its comment."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def offered_columns(
    columns: Columns, reserved: Collection[str | None], inputs: Collection[str] = ()
) -> list[Described]:
    """Those that may be a variable: none that is `reserved`, an ID, or the unit of another, but for `inputs`."""
    aside = {columns.find(name) for name in reserved if name} | set(map(columns.units_beside, columns.all))
    aside |= {one for one in columns.all if is_patient_name(one.name)}
    return [Described.of_column(one) for one in columns.all if one not in aside or one.name in inputs]


@dataclass
class DraftedEntry:
    extract: Extract
    there: str = "the model"
    """What comments call the place where the variables are known."""
    rename: list[DraftedLine] = field(default_factory=list)
    units: list[DraftedLine] = field(default_factory=list)
    recode: list[DraftedLine] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    lacks_outcome: bool = False

    def lines(self) -> list[str]:
        lines = [f"    # CHECK: {one_line(text)}" for text in self.checks]
        for key, own in self._keys.items():
            lines += [f"    {key}:", *(f"      {line}" for line in own)] if own else []
        return lines

    def as_guessed(self) -> Extract:
        """The extract once every guess is confirmed."""
        return self.extract.model_copy(
            update={key: {line.key: line.value for line in own} for key, own in self._keys.items()}
        )

    @property
    def _keys(self) -> dict[str, list[DraftedLine]]:
        return {"rename": self.rename, "units": self.units, "recode": self.recode}

    def add(self, pairs: Sequence[Pair], columns: Columns, *, for_model: bool) -> None:
        """Without a model, the guards of `check` compare the sites' units and codes as well, so less is asked here."""
        for pair in pairs:
            wanted, column = pair.wanted, pair.column
            doubt = self._clash(wanted, column) or self._add_values(pair, columns, for_model)
            if pair.needs_renaming:
                reason = "; ".join(filter(None, [pair.reason, doubt, pair.second and f"or is it {pair.second}?"]))
                # A unit in the new name would be taken for that of a column without any.
                self.rename.append(DraftedLine(column.name, wanted.stem, reason, pair.is_sure and not doubt))
            elif doubt and for_model:
                comment = f"{doubt}. If it is something else, list it under `ignore`"
                self.rename.append(DraftedLine(column.name, column.name, comment, False))

    def _clash(self, wanted: Described, column: Described) -> str | None:
        """Why the two seem to be different things, whatever their names."""
        if column.is_quantity and wanted.shares and (wanted.rule.kind == "category" or len(wanted.known) == 2):
            is_strange = not wanted.known.intersection(column.shares)
            return f"it holds measurements, but {self.there} has {codes_of(wanted)}" if is_strange else None
        has_codes = column.rule.kind == "category" or (len(column.known) == 2 and len(column.numbers) >= _MANY)
        if wanted.is_quantity and has_codes and column.shares and not column.known <= {*wanted.rule.scale, *GRADES}:
            return f"it holds {codes_of(column)}, but {self.there} has measurements" if wanted.spread else None
        return None

    def _add_values(self, pair: Pair, columns: Columns, for_model: bool) -> str | None:
        """Returns a doubt that neither a unit nor other codes would settle."""
        wanted, column = pair.wanted, pair.column
        if wanted.known and column.shares and not wanted.is_quantity:
            self._add_codes(pair, trusts_same_codes=not (for_model or pair.needs_renaming))
        elif wanted.rule.kind == column.rule.kind == "number":
            if codes := [code for code in column.missing_codes if for_model and code not in wanted.rule.missing]:
                self.recode.append(
                    DraftedLine(column.name, dict.fromkeys(codes, UNKNOWN), "it seems to mean missing", False)
                )
            is_empty = bool(column.known) and column.known <= set(wanted.rule.missing)
            if not (is_empty or (column.column and columns.units_beside(column.column))):
                return self._add_unit(pair, for_model)
        return None

    def add_outcome(self, known: Described, own: Described | None, outcome: Outcome) -> None:
        """`known` is the outcome in the file that names it, and `own` the column that seems to be it here."""
        self.lacks_outcome = own is None
        if own is None:
            self.rename.append(
                DraftedLine("COLUMN", known.stem, "write the outcome's column in place of COLUMN", False)
            )
            return
        if name_key(own.stem) != name_key(known.stem):
            self.rename.append(DraftedLine(own.name, known.stem, "is it the outcome?", False))
        self._recode_outcome(known, own, outcome)

    def _recode_outcome(self, known: Described, own: Described, outcome: Outcome) -> None:
        """Which code means a case is never sure, unless the codes are the first file's or say so themselves."""
        cases = {code for code in own.known if classify(code, outcome) == 1}
        is_answer = all(says_yes(code) or says_no(code) for code in own.known)
        names_its_cases = cases and not all(map(str.isdecimal, cases)) and cases <= labels_of(outcome.positive)
        if not own.shares or not known.shares or own.known <= known.known or names_its_cases:
            return
        if is_answer and not outcome.positive and all(says_yes(code) or says_no(code) for code in known.known):
            return
        commonest = sorted(known.shares, key=lambda code: -known.shares[code])
        case, control = (next((code for code in commonest if classify(code, outcome) == side), None) for side in (1, 0))
        if is_answer and case and control:
            codes = {code: case if says_yes(code) else control for code in sorted(own.known)}
        else:
            codes = translate(known, own, trusts_same_codes=True).codes
        if any(old != new for old, new in codes.items()):
            comment = f"which is a case? Here {codes_of(own)}; {known.name} elsewhere has {codes_of(known)}"
            self.recode.append(DraftedLine(own.name, codes, comment, False))

    def _add_codes(self, pair: Pair, *, trusts_same_codes: bool) -> None:
        wanted, column = pair.wanted, pair.column
        if wanted.rule.scale and column.known <= set(wanted.rule.scale):
            return
        found = translate(wanted, column, trusts_same_codes=trusts_same_codes)
        comment = f"here {codes_of(column)}; {self.there} has {codes_of(wanted)}"
        changes = any(wanted.rule.synonyms.get(old, old) != new for old, new in found.codes.items())
        if found.doubt or changes or (column.column and column.column.codes and wanted.rule.kind == "number"):
            codes = {code: found.codes[code] for code in sorted(found.codes)}
            is_sure = not found.doubt
            self.recode.append(
                DraftedLine(column.name, codes, ": ".join(filter(None, [found.doubt, comment])), is_sure)
            )
        elif not trusts_same_codes and _are_bare_codes(wanted, column):
            self.checks.append(f"do the codes of {column.name} mean the same? {comment[0].upper()}{comment[1:]}.")

    def _add_unit(self, pair: Pair, for_model: bool) -> str | None:
        wanted, column = pair.wanted, pair.column
        fit, target = fit_unit(wanted, column), wanted.rule.unit
        if not fit.convert:
            return f"its unit, {fit.unit}, cannot be converted to {target}"
        times = max(fit.factor, 1 / fit.factor)
        gap = f"its values are about {float(f'{times:.2g}'):,g} times {'larger' if fit.factor > 1 else 'smaller'}"
        if column.rule.unit and fit.unit and fit.unit != column.rule.unit:
            self.units.append(DraftedLine(column.name, fit.unit, f"it is converted to {wanted.stem}'s mass", False))
        if column.rule.unit or not target or not fit.unit:
            fix = "" if target else ", which has no unit to convert to. If the units differ, convert them in the file"
            is_stated = column.rule.unit and target and times < _BEYOND_CASE_MIX
            return None if fit.fits or is_stated else f"{gap} than in {self.there}{fix}"
        is_same = fit.convert == Conversion()
        if not fit.fits:
            self.units.append(
                DraftedLine(column.name, fit.unit, f"even in this unit, {gap} than in {self.there}", False)
            )
        elif not is_same:
            self.units.append(
                DraftedLine(column.name, fit.unit, f"a guess from its values; {self.there} has {target}", False)
            )
        elif for_model:
            comment = "its values fit" if fit.is_clear else "its values do not rule out another unit"
            self.units.append(DraftedLine(column.name, target, f"as in {self.there}; {comment}", fit.is_clear))
        return None


def codes_of(variable: Described) -> str:
    words, shares = variable.rule.words, variable.shares
    shown = [
        code + (f" = {words[code]}" if code in words else "") + f" ({shares.get(code, 0):.0%})" * bool(shares.get(code))
        for code in sorted(shares or (variable.known if variable.column is None else ()), key=in_order)
    ]
    return listed(shown, _MOST_CODES_SHOWN)


def _are_bare_codes(wanted: Described, column: Described) -> bool:
    """Numbers that stand for categories, in a way that no convention fixes as it does 1 for yes."""
    is_flag = column.known <= {"0", "1"} and not holds_sex(wanted)
    has_codes = wanted.rule.kind == "category" or wanted.rule.words or len(wanted.shares) <= 3
    return bool(has_codes and not is_flag and all(map(str.isdecimal, column.shares)))
