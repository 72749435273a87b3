"""The naming, documentation and layout rules that the linters cannot express."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODULES = {
    path.relative_to(ROOT): ast.parse(path.read_text("utf-8"))
    for path in (ROOT / "mmtc_widgets").rglob("*.py")
    if "node_modules" not in path.parts
}
# These inherit their documentation, or give it in click's options.
DOCUMENTED_ELSEWHERE = {"override", "overload", "setter", "command", "group"}


def get_decorators(function):
    return {
        ast.unparse(node).partition("(")[0].rpartition(".")[2] for node in function.decorator_list
    }


def list_public_callables(scope):
    """Yield each public function and constructor, with the docstring that `help` shows."""
    for node in scope.body:
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            yield from list_public_callables(node)
        elif isinstance(node, ast.FunctionDef) and node.name == "__init__":
            yield node, f"{ast.get_docstring(scope)}\n{ast.get_docstring(node)}"
        elif (
            isinstance(node, ast.FunctionDef)
            and not node.name.startswith("_")
            and not get_decorators(node) & DOCUMENTED_ELSEWHERE
        ):
            yield node, ast.get_docstring(node) or ""


def test_few_module_level_functions_have_one_word_names():
    names = [
        node.name
        for tree in MODULES.values()
        for node in tree.body
        if isinstance(node, ast.FunctionDef)
    ]
    one_word = [name for name in names if "_" not in name.strip("_")]
    assert len(one_word) < 0.05 * len(names), one_word


def test_every_public_parameter_is_documented():
    undocumented = [
        f"{path}:{function.lineno} {function.name}({argument.arg})"
        for path, tree in MODULES.items()
        for function, docstring in list_public_callables(tree)
        for argument in ast.walk(function.args)
        if isinstance(argument, ast.arg)
        and argument.arg not in ("self", "cls")
        and not argument.arg.startswith("_")
        and not re.search(rf"^([\w*]+, )*\**{argument.arg}\b", docstring, re.MULTILINE)
    ]
    assert not undocumented, "\n".join(undocumented)


def test_no_computation_imports_a_chart():
    violations = [
        f"{path} imports {node.module}"
        for path, tree in MODULES.items()
        if "analysis" in path.parts and not path.stem.endswith(("_chart", "_table"))
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        and re.search(r"\.charts\b|_(chart|table)$", node.module)
    ]
    assert not violations, "\n".join(violations)


def test_imports_are_at_module_level():
    violations = [
        f"{path}:{node.lineno}"
        for path, tree in MODULES.items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef)
        for node in ast.walk(function)
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert not violations, "\n".join(violations)
