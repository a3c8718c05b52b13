"""The table that every study becomes, whether it began as extracts or as dated records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

if TYPE_CHECKING:
    from hoofbeat.censoring import Censoring

BLANK = "blank"
"""The reason why an empty row is left out."""

Role = Literal["development", "external", "gate", "comparator"]

NO_RESULT = 1
"""The test was done, but its result is pending, unreadable or impossible."""
NOT_ASKED = 2
"""It is not even known whether the test was done: the file has no such column, or the form's field is blank."""
SAID_NOT_DONE = -1
"""A category's label says that the test was not done. It is a gap, unless a model knows that label."""

VERY_WIDE = 1500
"""With more plain variables than this, as in omics, results leave out what is slow to make and too long to read."""
AWAITED = frozenset(
    {"pending", "in progress", "to follow", "awaited", "awaiting result", "result pending", "no result"}
    | {"ausstehend", "folgt"}
)
"""Labels that only say when the data was taken, so that no model learns them as a category."""
AWAITED_LABELS = AWAITED | {word.upper() for word in AWAITED}
"""As a category or a code spells them."""

_MOST_TO_HASH = 1_000_000
"""Hashing IDs takes 150 bytes for each. A sort shows in far less memory that none comes twice."""

_ROW_DEFAULTS: dict[str, Any] = {
    "site": "all",
    "role": "development",
    "matched_set": None,
    "date": pd.NaT,
    "weight": 1.0,
    "population_weight": 1.0,
    "follow_up": 1.0,
    "lost": False,
    "fold": None,
    "condition": None,
    "account": 0,
}


def number_text(value: float) -> str:
    """Six digits, or all the whole digits of a larger number, such as a viral load.

    >>> number_text(0.12345678), number_text(16849312.0)
    ('0.123457', '16849312')
    """
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:g}"


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Literal["number", "category"]
    unit: str | None = None
    label: str | None = None
    """What to call it in a report, where the name is a bare code."""
    words: tuple[tuple[str, str], ...] = ()
    """Codes, each with what it means."""

    @property
    def label_and_name(self) -> str:
        """What a table calls it."""
        says_more = self.label and self.label.casefold() != self.name.casefold()
        return f"{self.label} [{self.name}]" if says_more else self.label or self.name

    def word_for(self, value: str | float) -> str:
        """
        >>> Variable("sex", "number", words=(("0", "Female"), ("1", "Male"))).word_for(1.0)
        'Male'
        """
        code = value if isinstance(value, str) else number_text(value)
        return dict(self.words).get(code, code)


@dataclass(frozen=True)
class Features:
    """Harmonised values, neither encoded, imputed nor scaled.

    `dense` has a RangeIndex, numbers as float64 and categories as pandas categoricals of text. `codes` holds wide,
    mostly empty number columns, named by `code_names`, in which an absent entry is 0 and nothing is missing. Its
    counts may be single bytes, so convert the part that you calculate with.

    A missing value is a gap, which says that the test was not done, unless `unknown` marks it.
    """

    dense: pd.DataFrame
    codes: sparse.csr_array | None = None
    code_names: tuple[str, ...] = ()
    unknown: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For each variable that needs it, each row's `NO_RESULT`, `NOT_ASKED`, `SAID_NOT_DONE` or 0."""

    @classmethod
    def of_parts(cls, dense: pd.DataFrame, parts: Sequence["Features"]) -> Self:
        """`dense` holds the rows of `parts`, one part after another."""
        unknown = {
            name: np.concatenate([part.unknown.get(name, np.zeros(len(part), np.int8)) for part in parts])
            for name in dense
            if any(name in part.unknown for part in parts)
        }
        return cls(dense, unknown=unknown)

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def names(self) -> list[str]:
        return [*self.dense.columns, *self.code_names]

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these positions, or under this mask."""
        codes = None if self.codes is None else self.codes[rows]
        unknown = {name: taken for name, marks in self.unknown.items() if (taken := marks[rows]).any()}
        return replace(self, dense=self.dense.iloc[rows].reset_index(drop=True), codes=codes, unknown=unknown)

    def columns(self, names: Sequence[str]) -> pd.DataFrame:
        """These columns of `dense`. Given a list, pandas would spend milliseconds on converting a thousand names."""
        return self.dense if self.dense.columns.tolist() == names else self.dense[pd.Index(names, dtype=object)]

    def to_frame(self, names: Sequence[str] | None = None) -> pd.DataFrame:
        """The named variables, or all of them, as one dense table."""
        names = self.names if names is None else list(names)
        if self.codes is None:
            return self.dense[names]
        position = {name: index for index, name in enumerate(self.code_names)}
        wanted = [name for name in names if name in position]
        values = self.codes[:, [position[name] for name in wanted]].toarray().astype(float)
        return pd.concat([self.dense, pd.DataFrame(values, columns=wanted)], axis=1)[names]


@dataclass(frozen=True)
class Note:
    """Something that a user should know about the data or the run. It holds no patient's value."""

    text: str
    level: Literal["info", "warning"] = "info"
    site: str | None = None
    variable: str | None = None
    count: int | None = None
    """How many rows it concerns. It stays out of `text`, so that a shared report can mask a small count."""
    where: str | None = None
    """Such as "rows 3, 34 of north.csv". A row's number points to a patient, so a shared report leaves this out."""
    repeats_account: bool = False
    """Whether an `Account` counts the same rows, so that it need not be shown beside one."""


@dataclass(frozen=True)
class FlowStep:
    """One line in the flow of rows: how many rows of a site are left after a step."""

    step: str
    site: str
    rows: int


@dataclass(frozen=True)
class Account:
    """What became of every row of one input. Count `read` and `used` apart, so that a row lost between them shows.

    >>> account = Account("north.csv", read=10, used=9, left_out={"the header": 1, "blank": 0})
    >>> account.without(2, "the outcome is blank")
    Account(source='north.csv', read=10, used=7, left_out={'the header': 1, 'the outcome is blank': 2}, unit='row')
    """

    source: str
    """A file, a table or a kind of resource."""
    read: int
    used: int
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many for each reason, in the order in which they went. A reason holds no patient's value."""
    unit: str = "row"

    def __post_init__(self) -> None:
        object.__setattr__(self, "left_out", {reason: int(count) for reason, count in self.left_out.items() if count})
        if self.read != self.used + sum(self.left_out.values()):
            raise AssertionError(f"The rows do not add up: {self}")

    def without(self, count: int, reason: str) -> Self:
        """The account once this many of the used rows are left out too."""
        left_out = {**self.left_out, reason: self.left_out.get(reason, 0) + count}
        return replace(self, used=self.used - int(count), left_out=left_out)

    @property
    def notes(self) -> tuple[Note, ...]:
        """For readers who are not shown the account itself."""
        return tuple(
            Note(f"Left out of {self.source}: {reason}.", count=count, repeats_account=True)
            for reason, count in self.left_out.items()
            if reason != BLANK
        )


@dataclass(frozen=True)
class Cohort:
    """Features, what each variable is, and who each row is.

    `rows` lines up with `features`, and `describe_rows` makes it. Its columns:

    - `outcome`: 1 for a case, else 0.
    - `patient`, `site`: text.
    - `role`: a `Role`. Only development rows are ever used to fit, tune, select or calibrate.
    - `matched_set`, `date`: missing where the design has none.
    - `weight`: how much the row counts in fitting and in every measure: its sampling weight, times what makes up for
      those who were lost to follow-up.
    - `population_weight`: in a matched design, how many people the row stands for. Only figures about the population
      use it.
    - `follow_up`, `lost`: the share of the horizon that passed until the outcome was settled or the row was lost. A
      cohort to train or validate on has no lost rows: `entrant` is then the row's place in `entrants`.
    - `fold`: the row's outer fold, where the study names a column for it.
    - `condition`: a comparator row's diagnosis.
    - `account`: the place in `accounts` of the one that counts the row.
    """

    features: Features
    variables: tuple[Variable, ...]
    rows: pd.DataFrame
    flow: tuple[FlowStep, ...] = ()
    notes: tuple[Note, ...] = ()
    extras: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Columns that are no predictors but name subgroups, lined up with `rows`; empty if there are none."""
    accounts: tuple[Account, ...] = ()
    """One for each input that the cohort was made from."""
    code_labels: Mapping[str, str] = field(default_factory=dict)
    """What each code of the case definition is called, where the data says."""
    censoring: "Censoring | None" = None
    lost: "Cohort | None" = None
    """The rows that were left out for that, with their dense features."""

    def entrants(self) -> "Cohort":
        """A whole cohort as it was before the lost were left out and the gate set aside, less its codes and extras."""
        if self.censoring is None or self.lost is None:
            return self
        rows = pd.concat([self.rows, self.lost.rows], ignore_index=True)
        dense = pd.concat([self.features.dense, self.lost.features.dense], ignore_index=True)
        everyone = Cohort(Features(dense), self.variables, rows).take(np.argsort(rows.pop("entrant").to_numpy()))
        role = everyone.rows["role"].astype(str).replace("gate", "development")
        return replace(everyone, rows=everyone.rows.assign(role=role, weight=self.censoring.weight))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def outcome(self) -> np.ndarray:
        return self.rows["outcome"].to_numpy()

    def training_weights(self) -> np.ndarray:
        """The rows' weights, estimated anew so that they owe nothing to the outcome of a row that is held out."""
        if self.censoring is None:
            return self.rows["weight"].to_numpy(float)
        return self.censoring.weights(self.rows["entrant"].to_numpy())

    def positions(self, role: Role) -> np.ndarray:
        return np.flatnonzero(self.rows["role"] == role)

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these positions, or under this mask."""
        extras = self.extras.iloc[rows].reset_index(drop=True) if len(self.extras) else self.extras
        kept = self.rows.iloc[rows].reset_index(drop=True)
        return replace(self, features=self.features.take(rows), rows=kept, extras=extras)

    def with_notes(self, *notes: Note) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def flow_to(self, step: str, left: pd.DataFrame) -> tuple[FlowStep, ...]:
        """The flow with one more step, after which only these of its `rows` are left."""
        counts = left["site"].value_counts()
        return (*self.flow, *(FlowStep(step, site, int(counts.get(site, 0))) for site in self.rows["site"].unique()))

    def patient_numbers(self) -> np.ndarray:
        """A number for each row, in order of first appearance, shared by the rows of one patient."""
        patients = self.rows["patient"]
        if len(patients) > _MOST_TO_HASH and (_ascend(ids := patients.array) or _ascend(ids.take(ids.argsort()))):
            return np.arange(len(patients))
        return pd.factorize(patients)[0]

    def clusters(self) -> np.ndarray:
        """A number for each row, in order of first appearance, shared by rows of one patient or one matched set."""
        from scipy.sparse.csgraph import connected_components

        patients = self.patient_numbers()
        sets = pd.factorize(self.rows["matched_set"])[0]
        matched = sets >= 0
        if not matched.any():
            return patients
        size = patients.max() + sets.max() + 2
        ends = (patients[matched], patients.max() + 1 + sets[matched])
        links = sparse.coo_array((np.ones(matched.sum()), ends), shape=(size, size))
        return pd.factorize(connected_components(links, directed=False)[1][patients])[0]


def _ascend(values: Any) -> bool:
    return bool((values[1:] > values[:-1]).all())


def whole_clusters(clusters: np.ndarray, rows: Any) -> np.ndarray:
    """A mask of every row that shares a cluster with one of these rows.

    >>> whole_clusters(np.array([0, 1, 0]), [2]).tolist()
    [True, False, True]
    """
    return np.isin(clusters, clusters[rows])


def describe_rows(outcome: Any, **columns: Any) -> pd.DataFrame:
    """A `Cohort.rows` table. Each column is an array or one value for all; without `patient`, each row is its own.

    >>> describe_rows([0, 1], site="north")[["outcome", "patient", "site", "role"]].to_numpy().tolist()
    [[0, '1', 'north', 'development'], [1, '2', 'north', 'development']]
    """
    rows = pd.DataFrame({"outcome": np.asarray(outcome, dtype=np.int8)})
    if "patient" not in columns:
        rows["patient"] = pd.Series(np.arange(1, len(rows) + 1)).astype(str)
    for name, values in (_ROW_DEFAULTS | columns).items():
        rows[name] = values.array if isinstance(values, pd.Series) else values
    return rows
