"""Drivers for the data panels. They do not subscribe to the session, so nothing is fitted."""

import json

import mmtc_widgets as mw
from mmtc_widgets.widgets.testing import Driver


class DataDriver(Driver):
    def __init__(self, panel_name, source):
        session = source if isinstance(source, mw.Session) else mw.Session(source, background=False)
        super().__init__(getattr(mw.widgets, panel_name)(session), sample=False)
        self.session = session

    @property
    def network(self):
        return self.panel.network

    @property
    def errors(self):
        return [note["text"] for note in self.nodes("note") if note["tone"] == "error"]


class EditorDriver(DataDriver):
    """Sends the events of views/sheet.tsx. Rows and columns are addressed by index."""

    def __init__(self, source):
        super().__init__("Editor", source)

    @property
    def props(self):
        return json.loads(self.panel.draw().parts[self.nodes("view")[0]["props"]])

    @property
    def rows(self):
        """The text of each row that is not blank."""
        return [texts for _, texts, _, _ in self.props["rows"] if any(texts)]

    @property
    def marked_cells(self):
        rows = self.props["rows"]
        return [(texts[0], texts[1], j) for _, texts, indices, _ in rows for j in indices]

    def send(self, action, row, column=0, text="", row_count=1):
        props = self.props
        keys = [key for key, *_ in props["rows"][row:][:row_count]]
        columns = props["columns"][column : None if action == "paste" else column + 1]
        self.use("sheet", {"action": action, "rows": keys, "columns": columns, "text": text})

    def type_cells(self, row, column, *texts):
        row %= len(self.props["rows"])
        for index, text in enumerate(texts, column):
            self.send("type", row, index, text)

    def paste_cells(self, row, column, block):
        text = "".join("\t".join(map(str, cells)) + "\r\n" for cells in block)
        self.send("paste", row, column, text, row_count=len(block) + 1)
