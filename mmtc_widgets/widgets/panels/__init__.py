"""One panel per file. `widgets.registry` lists them."""
