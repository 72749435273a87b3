"""Write `docs/reference/` from the package's docstrings.

Griffe reads the source without importing it, so no JAX is loaded.
"""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import griffe

ROOT = Path(__file__).parents[2]
OUTPUT_DIRECTORY = ROOT / "docs/reference"
COMMAND = "python docs/scripts/build_reference.py"
LINE_LENGTH = 100

type Member = griffe.Object | griffe.Alias


class Page(NamedTuple):
    """A page of the reference. `names` are relative to `mmtc_widgets`, separated by spaces."""

    title: str
    names: str


PAGES = {
    "data.md": Page(
        "Data",
        "read_network inspect_data Network network_graph DataError datasets save load",
    ),
    "models.md": Page(
        "Models and priors",
        "Model PRESETS COPULAS priors ReportingRatio within_correlations ModelError",
    ),
    "results.md": Page(
        "Fits, results and checks",
        "fit Fit Result Provenance charts.base.Chart compare sweep fit_pairwise compare_models "
        "node_split assess_transitivity patterns funnel egger",
    ),
    "simulation.md": Page(
        "Simulation", "Mechanism hide_and_fit Simulator simulate Simulation SimulationError"
    ),
    "widgets.md": Page("Widgets", "widgets Session"),
    "teaching.md": Page("Lessons and homework", "tutorial homework"),
}
# Members that implement an interface for the package itself, and that users do not call.
OMITTED_MEMBERS = {"render", "compute_result", "identifier"}


def format_text(text: str) -> str:
    """Return docstring text as one line of Markdown, in which only code spans are markup."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    parts[::2] = [re.sub(r"([*<])", r"\\\1", part) for part in parts[::2]]
    return "".join(parts)


def format_default(default: griffe.Expr | str, member: Member) -> str:
    """Return a parameter's default, with a named constant replaced by its value."""
    if isinstance(default, griffe.ExprName) and default.name.isupper():
        return str(member.modules_collection[default.canonical_path].value)
    return str(default)


def format_signature(member: Member) -> str:
    """Return a call with its parameters and defaults, without annotations."""
    parts, has_star = [], False
    for parameter in member.parameters:
        if parameter.name in ("self", "cls") or parameter.name.startswith("_"):
            continue
        if parameter.kind is griffe.ParameterKind.var_positional:
            parts.append(f"*{parameter.name}")
            has_star = True
        elif parameter.kind is griffe.ParameterKind.var_keyword:
            parts.append(f"**{parameter.name}")
        else:
            if parameter.kind is griffe.ParameterKind.keyword_only and not has_star:
                parts.append("*")
                has_star = True
            parts.append(parameter.name)
            if parameter.default is not None:
                parts[-1] += f"={format_default(parameter.default, member)}"
    call = f"{member.name}({', '.join(parts)})"
    return textwrap.fill(call, LINE_LENGTH, subsequent_indent="    ", break_on_hyphens=False)


def render_docstring(docstring: griffe.Docstring) -> Iterator[str]:
    """Yield a docstring's sections as Markdown blocks."""
    # Without a parent, types stay as they are written, and are not taken from annotations.
    for section in griffe.Docstring(docstring.value).parse("numpy", warnings=False):
        match section.kind.value:
            case "text":
                for block in section.value.split("\n\n"):
                    is_preformatted = block.startswith((" ", "- "))
                    yield block if is_preformatted else format_text(block)
            case "parameters" | "other parameters" | "attributes":
                # Griffe repeats a shared description for each of its names.
                names: dict[tuple[str, str], list[str]] = {}
                for item in section.value:
                    key = str(item.annotation or ""), item.description
                    names.setdefault(key, []).append(f"`{item.name}`")
                rows = [[", ".join(group), *key] for key, group in names.items()]
                heading = "Attribute" if section.kind.value == "attributes" else "Parameter"
                yield format_table([heading, "Type", "Description"], rows)
            case "returns" | "yields" | "raises" | "warns" as kind:
                for item in section.value:
                    subject = item.annotation or getattr(item, "name", "")
                    yield format_text(f"{kind.title()} `{subject}`. {item.description}")
            case "examples":
                for kind, text in section.value:
                    yield f"```python\n{text}\n```" if kind.value == "examples" else text
            case "admonition":
                yield format_text(f"{section.title}: {section.value.contents}")
            case kind:
                raise ValueError(f"Unsupported docstring section {kind!r}: {docstring.value}")


def format_table(headings: list[str], rows: list[list[str]]) -> str:
    """Return a Markdown table, without its empty columns."""
    columns = [column for column in zip(headings, *rows, strict=True) if any(column[1:])]
    lines = [
        "| " + " | ".join(format_text(cell).replace("|", r"\|") for cell in row) + " |"
        for row in zip(*columns, strict=True)
    ]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]])


def get_export(module: Member, name: str) -> Member:
    """Return what `module.name` is at run time, where a function can hide a submodule."""
    member = module[name]
    return member.members.get(name, member) if member.is_module else member


def list_members(parent: Member) -> list[Member]:
    """Return the documented public members of a module or a class."""
    if parent.is_module and parent.exports is not None:
        return [get_export(parent, name) for name in parent.exports]
    if parent.is_module:
        members = parent.modules_collection[parent.canonical_path].members.values()
        return [each for each in members if not each.is_alias and each.is_class and each.is_public]
    # A base class that is public has an entry of its own.
    has_public_base = any(base.name in ("Panel", "Prior") for base in parent.mro())
    members = parent.members if has_public_base else parent.all_members
    return [
        member
        for name, member in sorted(members.items())
        if not name.startswith("_") and name not in OMITTED_MEMBERS and member.docstring
    ]


def render_member(member: Member, name: str, level: int) -> Iterator[str]:
    """Yield the Markdown blocks of an object and of its members."""
    yield f"{'#' * level} `{name}`"
    if member.is_function or (member.is_class and "__init__" in member.members):
        yield f"```python\n{format_signature(member)}\n```"
    if member.docstring:
        yield from render_docstring(member.docstring)
    if member.is_module:
        for child in list_members(member):
            yield from render_member(child, f"{name}.{child.name}", level + 1)
    elif member.is_class and "StrEnum" in map(str, member.bases):
        rows = [[f"`{name}`", str(each.value)] for name, each in member.attributes.items()]
        yield format_table(["Member", "Value"], rows)
    elif member.is_class:
        children = list_members(member)
        attributes = [child for child in children if child.is_attribute]
        if attributes:
            rows = [[f"`{child.name}`", child.docstring.value] for child in attributes]
            yield format_table(["Attribute", "Description"], rows)
        for child in children:
            if child.is_function:
                yield from render_member(child, f"{member.name}.{child.name}", level + 1)


def render_pages() -> dict[str, str]:
    """Return each page's Markdown, by file name."""
    package = griffe.load("mmtc_widgets", search_paths=[ROOT], allow_inspection=False)
    listed_names = {name for page in PAGES.values() for name in page.names.split()}
    if unlisted_names := set(package.exports) - listed_names - set(package["widgets"].exports):
        raise ValueError(f"Add the public names {sorted(unlisted_names)} to PAGES in {__file__}.")
    pages = {}
    for filename, page in PAGES.items():
        blocks = [
            f"<!-- Generated from the docstrings by `{COMMAND}`. Do not edit. -->",
            f"# API reference: {page.title.lower()}",
            "`mw` is `mmtc_widgets`. [The API](../api.md) lists every name.",
        ]
        for name in page.names.split():
            heading = f"mw.{name}" if name in package.exports else package[name].name
            blocks += render_member(package[name], heading, level=2)
        pages[filename] = "\n\n".join(blocks) + "\n"
    return pages


if __name__ == "__main__":
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    for filename, text in render_pages().items():
        (OUTPUT_DIRECTORY / filename).write_text(text, encoding="utf-8")
