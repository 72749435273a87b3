"""The roles of a table's columns, while they are being inferred and afterwards."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from mmtc_widgets.network.errors import Problem, quote_names
from mmtc_widgets.network.measures import Measure
from mmtc_widgets.network.messages import Message
from mmtc_widgets.readers.questions import build_column_question
from mmtc_widgets.readers.roles import (
    ESTIMATE_FIELDS,
    IGNORE,
    KEEP,
    TREATMENT_ARM,
    Arm,
    Role,
    RoleMap,
)
from mmtc_widgets.readers.table import Table

# By column index: the header without its arm, and the arm.
type ArmHeaders = dict[int, tuple[str, Arm]]


@dataclass
class LayoutMatch:
    """What the layout of a particular program determines about a table.

    Attributes
    ----------
    table : Table
        The table, restructured if the layout has heading rows.
    roles : dict of int to Role
        Roles that the layout fixes.
    arm_headers : dict of int to (str, Arm)
        The stem and the arm of each header that names an arm by something other than a number.
    """

    table: Table
    roles: RoleMap = field(default_factory=dict)
    arm_headers: ArmHeaders = field(default_factory=dict)


@dataclass
class RoleAssignment:
    """A role for every column of a table, with the questions and notices that arose.

    Attributes
    ----------
    table : Table
    roles : list of Role
    explicit_indices : set of int
        Columns that the `columns` option assigns. No question is asked about them.
    fixed_indices : set of int
        Those, and the columns that a program's layout assigns.
    stems, arms : list
        Each header without its arm, and that arm.
    measures : dict of (str or None) to Measure
        Measures that other columns reveal, by the outcome label of the contrasts.
    questions : list of Problem
    notices : list of str
    """

    table: Table
    roles: list[Role]
    explicit_indices: set[int]
    fixed_indices: set[int]
    stems: list[str]
    arms: list[Arm]
    measures: dict[str | None, Measure] = field(default_factory=dict)
    questions: list[Problem] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def treatment_arms(self) -> list[Arm]:
        """The arms that have a treatment column."""
        return self.list_arms("treatment")

    @property
    def estimate_arms(self) -> list[Arm]:
        """The arms that have a column of estimates."""
        return self.list_arms(*ESTIMATE_FIELDS)

    @property
    def unassigned_indices(self) -> list[int]:
        """The columns that are kept only because nothing else is known about them."""
        return [j for j in self.find("keep") if j not in self.fixed_indices]

    def find(self, *fields: str) -> list[int]:
        """Return the indices of the columns that have one of the fields.

        Parameters
        ----------
        *fields : str
            Keys of `FIELD_LABELS`.
        """
        return [j for j, role in enumerate(self.roles) if role.field in fields]

    def find_inferred(self, *fields: str) -> list[int]:
        """Return the indices from `find` whose roles inference may still change.

        Parameters
        ----------
        *fields : str
            Keys of `FIELD_LABELS`.
        """
        return [j for j in self.find(*fields) if j not in self.fixed_indices]

    def list_arms(self, *fields: str) -> list[Arm]:
        """Return the arms of those fields: numbers ascending, or names with Treatment first.

        Parameters
        ----------
        *fields : str
            Keys of `FIELD_LABELS`.
        """
        arms = dict.fromkeys(self.roles[j].arm for j in self.find(*fields))
        return sorted(
            (arm for arm in arms if arm is not None),
            key=lambda arm: (arm != TREATMENT_ARM, arm if isinstance(arm, int) else 0),
        )

    def get_numbers(self, role: Role) -> list[float | None]:
        """Return the numbers of the first column that has a role, or None for each row.

        Parameters
        ----------
        role : Role
            The column's role.
        """
        if role not in self.roles:
            return [None] * len(self.table.rows)
        return self.table.get_numbers(self.roles.index(role))

    def quote_headers(self, indices: Iterable[int]) -> str:
        """Return the quoted headers of some columns, for a message.

        Parameters
        ----------
        indices : iterable of int
            Column indices.
        """
        return quote_names(self.table.headers[j] for j in indices)

    def set_aside(self, indices: Iterable[int], reason: str) -> None:
        """Ignore some columns, with a notice for those that hold values.

        Parameters
        ----------
        indices : iterable of int
            Column indices.
        reason : str
            A clause that follows the headers in the notice.
        """
        indices = list(indices)
        for j in indices:
            self.roles[j] = IGNORE
        if filled := [j for j in indices if not self.table.is_empty(j)]:
            self.notices.append(Message(t"Set aside: {self.quote_headers(filled)}, {reason}."))

    def ask(self, message: str, answers: Mapping[str, Mapping[int, Role]]) -> None:
        """Record a question about columns.

        Parameters
        ----------
        message : str
            The question.
        answers : mapping
            For each answer's label, the roles that it assigns, by column index.
        """
        headers = self.table.headers
        by_header = {
            label: {headers[j]: role for j, role in roles.items()}
            for label, roles in answers.items()
        }
        self.questions.append(build_column_question(message, by_header))

    def ask_whether_used(self, message: str, label: str, roles: RoleMap) -> None:
        """Record a question whose answers are to assign `roles`, or to ignore those columns.

        Parameters
        ----------
        message : str
            The question.
        label : str
            The label of the answer that assigns the roles.
        roles : dict of int to Role
            The proposed roles.
        """
        pronoun = "it" if len(roles) == 1 else "them"
        self.ask(message, {label: roles, f"Do not use {pronoun}": dict.fromkeys(roles, IGNORE)})
        for j in roles:
            self.roles[j] = KEEP
            self.fixed_indices.add(j)
