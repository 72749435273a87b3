"""Problems that an option resolves, each with the exact options to choose from."""

from collections.abc import Mapping

from mmtc_widgets.network.errors import Answer, Problem
from mmtc_widgets.readers.roles import Role, format_columns_option


def build_column_question(
    message: str, answers: Mapping[str, Mapping[str, Role]], location: str = ""
) -> Problem:
    """Build a question that the `columns` option answers.

    Parameters
    ----------
    message : str
        The question, which names the columns in doubt.
    answers : mapping
        For each answer's label, the roles that it assigns, by header. An empty label marks a
        template whose header the user must fill in.
    location : str
        The rows concerned, if any.
    """
    return Problem(
        message,
        location,
        "columns",
        answers=tuple(
            Answer(label, {"columns": format_columns_option(roles)})
            for label, roles in answers.items()
        ),
    )
