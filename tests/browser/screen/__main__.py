"""Saves screenshots of the Explorer's views, and prints their layout findings.

python -m tests.browser.screen Effects Effects,Table=true League -n poison -n large -s 1024x768
"""

import itertools
import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

import mmtc_widgets as mw
from mmtc_widgets.widgets.registry import PANELS
from tests.browser.conftest import BROWSERS, CHROMIUM_FLAGS, SCREENSHOT_DIRECTORY
from tests.browser.screen.contact_sheet import save_contact_sheets
from tests.browser.screen.explorer_page import PRESET, open_explorer
from tests.browser.screen.fits import FitStore
from tests.browser.screen.networks import NETWORKS
from tests.browser.screen.plain_page import THEMES, Display, PlainPage, format_findings


def _open_scene(explorer_page, scene):
    view, *steps = re.split(r",(?! )", scene)
    explorer_page.open_view(view)
    for step in steps:
        key, _, value = step.partition("=")
        with suppress(json.JSONDecodeError):
            value = json.loads(value)
        explorer_page.set_control(explorer_page.find_control(key), value)
    explorer_page.plain_page.synchronize()


@click.command()
@click.argument("scenes", nargs=-1)
@click.option(
    "-n", "networks", type=click.Choice(list(NETWORKS)), multiple=True, default=["poison"]
)
@click.option("-s", "sizes", multiple=True, default=["1366x768"], help="The window's size.")
@click.option("-t", "themes", type=click.Choice(THEMES), multiple=True, default=["light"])
@click.option("-m", "preset", default=PRESET, help="The model.")
@click.option("-c", "code", default="", help="Python to run first, with `mw`, `ex` and `page`.")
@click.option("-o", "output_directory", type=Path, default=SCREENSHOT_DIRECTORY / "screen")
@click.option("--axe", is_flag=True, help="Run axe-core too.")
@click.option("--exact", is_flag=True, help="Sample every fit, not only the first.")
def main(scenes, networks, sizes, themes, preset, code, output_directory, axe, exact):
    """Show each of SCENES, by default every view. -n, -s and -t may be repeated.

    A scene is a view's identifier, followed by any steps: `,CONTROL=VALUE` sets a control and
    `,BUTTON` clicks one. Controls go by label or key, and keep their values in later scenes.
    """
    with sync_playwright() as playwright:
        executable = next(filter(None, map(shutil.which, BROWSERS)), None)
        browser = playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)
        page = browser.new_page()
        page.set_default_timeout(0)
        page.on("pageerror", lambda error: click.echo(f"    page error: {error.message}"))
        plain_page = PlainPage(page)
        for name, size, theme in itertools.product(networks, sizes, themes):
            network = NETWORKS[name]()
            store = FitStore(is_exact=exact)
            with (
                store.replace_sampler(),
                open_explorer(plain_page, network, preset) as explorer_page,
            ):
                plain_page.set_display(Display(*map(int, size.split("x")), theme))
                exec(code, {"mw": mw, "ex": explorer_page.explorer, "page": page})
                paths = []
                for scene in scenes or PANELS:
                    _open_scene(explorer_page, scene)
                    stem = re.sub(r"\W+", "-", f"{name} {size} {theme} {scene}")
                    paths.append(output_directory / f"{stem}.png")
                    explorer_page.take_screenshot(paths[-1])
                    click.echo(paths[-1])
                    for line in format_findings(explorer_page.find_faults(with_axe=axe)):
                        click.echo(f"    {line}")
            if len(paths) > 1:
                stem = output_directory / f"sheet-{name}-{size}-{theme}"
                click.echo("\n".join(map(str, save_contact_sheets(paths, stem))))


if __name__ == "__main__":
    main()
