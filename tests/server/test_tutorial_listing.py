import nbformat

from mmtc_widgets.server import tutorials


def test_titles_come_from_the_first_heading(tmp_path, monkeypatch):
    monkeypatch.setattr(tutorials, "TUTORIAL_DIRECTORY", tmp_path)
    code, markdown = nbformat.v4.new_code_cell, nbformat.v4.new_markdown_cell
    (tmp_path / ".ipynb_checkpoints").mkdir()
    for name, cells in {
        "02-b.ipynb": [code("# a comment"), markdown("Welcome.\n\n# Copulas\n\n## Aims")],
        "01-a.ipynb": [markdown("No heading")],
        ".ipynb_checkpoints/01-a.ipynb": [],
    }.items():
        nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / name)
    (tmp_path / "trials.csv").touch()

    assert list(tutorials.read_titles().items()) == [
        ("01-a.ipynb", "01-a"),
        ("02-b.ipynb", "Copulas"),
    ]
    assert list(map(str, tutorials.list_files())) == ["01-a.ipynb", "02-b.ipynb", "trials.csv"]
