"""Replay repo2docker's build without a container, and measure a visit on one core and 2 GB.

    python -m benchmarks.binder DIRECTORY

It needs Linux and micromamba, which repo2docker's image has. The build is of the last commit. It is
kept in DIRECTORY, and reused.
"""

import os
import re
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from time import perf_counter

import pandas as pd
import psutil
from playwright.sync_api import expect

from benchmarks import cases
from benchmarks.jupyter_host import start_jupyter

MEMORY_LIMIT_BYTES = 2 * 10**9
MEMORY_POLL_SECONDS = 0.25
TUTORIALS = ("01-tour.ipynb", "03-achana.ipynb")
CONVERGED_SELECTOR = ".mmtc-status[data-phase=converged]:visible"
LOAD_SCRIPT = """import sys; import mmtc_widgets as mw; from mmtc_widgets import inference
assert sys.version_info >= (3, 15) and mw.__file__.startswith(sys.prefix), mw.__file__
inference.compile_sampler(mw.datasets.poison(), "achana-2b")"""


def render_dockerfile(repository):
    """Return the Dockerfile that repo2docker would build from `repository`."""
    command = [sys.executable, "-m", "repo2docker", "--no-build", repository]
    return subprocess.check_output(command, text=True)


def build_image(directory):
    """Run the repository's steps of the Dockerfile. Return the home, and the entry point's command.

    repo2docker's own steps, which make Ubuntu and the base environment, are not run.
    """
    home, record_path = directory / "home", directory / "Dockerfile"
    environment_prefix = [
        *("env", "-u", "JAX_COMPILATION_CACHE_DIR", "-u", "PYTHONPATH", "-C", str(home)),
        *(f"HOME={home}", f"REPO_DIR={home}", f"CONDA_DIR={directory / 'conda'}"),
        f"MAMBA_ROOT_PREFIX={directory / 'conda'}",
    ]
    if not record_path.exists():
        subprocess.run(["git", "clone", Path(__file__).parents[1], home], check=True)
        dockerfile = render_dockerfile(home)
        for script in re.findall(r"^RUN (\./\S+)$", dockerfile, re.MULTILINE):
            subprocess.run([*environment_prefix, script], check=True)
        record_path.write_text(dockerfile)
    start_script = re.search(r'R2D_ENTRYPOINT="\$\{REPO_DIR\}/(.+)"', record_path.read_text())[1]
    return home, [
        *environment_prefix,
        f"MEM_LIMIT={MEMORY_LIMIT_BYTES}",
        f"R2D_ENTRYPOINT={home / start_script}",
        *("taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))),
        *(sys.executable, "-u", str(files("repo2docker.buildpacks") / "repo2docker-entrypoint")),
    ]


def list_processes(server):
    """List the server's process and its descendants."""
    process = psutil.Process(server.process.pid)
    return [process, *process.children(recursive=True)]


def measure_memory(server):
    """Return the GB used by the server and its kernels, counting shared pages once."""
    total_bytes = 0
    for process in list_processes(server):
        with suppress(psutil.NoSuchProcess):
            total_bytes += process.memory_full_info().pss
    return total_bytes / 1e9


@contextmanager
def limit_memory(server):
    """Kill the server above `MEMORY_LIMIT_BYTES`, as Binder would. Yield the samples, in GB."""
    samples, stop_event = [], threading.Event()

    def sample_memory():
        while not stop_event.wait(MEMORY_POLL_SECONDS):
            samples.append(measure_memory(server))
            if samples[-1] * 1e9 > MEMORY_LIMIT_BYTES:
                print(f"Killing the server, which uses {samples[-1]:.2f} GB.", file=sys.stderr)
                for process in list_processes(server):
                    process.kill()
                return

    thread = threading.Thread(target=sample_memory)
    thread.start()
    try:
        yield samples
    finally:
        stop_event.set()
        thread.join()
    assert max(samples) * 1e9 <= MEMORY_LIMIT_BYTES


def toggle_study(page):
    """Switch a study off, and wait until the fit converges."""
    switch = page.locator("[role=switch]:visible").nth(1)
    switch.click()
    expect(switch).not_to_be_checked()
    page.locator(CONVERGED_SELECTOR).first.wait_for()


def measure_visit(page, server):
    """Yield the label and the value of each measurement of a student's visit."""
    page.goto(f"{server.url}/lab?token={server.token}")
    page.locator(".jp-Document").first.wait_for()
    start_time = perf_counter()
    page.get_by_role("switch", name="Kendrick 1999", exact=True).wait_for()
    yield "panel painted, s", perf_counter() - start_time
    page.locator('[aria-label^="Now · "]').first.wait_for(state="attached")
    yield "first fit shown, s", perf_counter() - start_time
    toggle_study(page)
    yield "with the document, GB", measure_memory(server)
    for name in TUTORIALS:
        start_time = perf_counter()
        errors = page.evaluate(
            """async path => {
                const tab = await jupyterapp.commands.execute("docmanager:open", { path });
                await tab.sessionContext.ready;
                await jupyterapp.commands.execute("notebook:run-all-cells");
                return tab.model.toJSON().cells
                    .flatMap(cell => cell.outputs ?? []).flatMap(output => output.traceback ?? []);
            }""",
            f"tutorials/{name}",
        )
        assert not errors, errors
        yield f"{name} run, s", perf_counter() - start_time
        page.wait_for_timeout(10_000)
        yield f"with {name}, GB", measure_memory(server)
    page.locator(".lm-TabBar-tab", has_text=".mmtc").click()
    page.get_by_role("button", name="Undo").locator("visible=true").click()
    toggle_study(page)
    yield "after another edit, GB", measure_memory(server)
    start_time = perf_counter()
    with page.expect_download() as download:
        page.locator("#mmtc-work-reminder").get_by_text("Download my work").click()
    archive_path = download.value.path()
    yield "work downloaded, s", perf_counter() - start_time
    yield "work downloaded, MB", archive_path.stat().st_size / 1e6
    names = set(zipfile.ZipFile(archive_path).namelist())
    assert {f"work/tutorials/{name}" for name in TUTORIALS} <= names, names
    assert "work/README.md" not in names
    for session in server.request_api("api/sessions"):
        server.request_api(f"api/sessions/{session['id']}", "DELETE")
    page.on("dialog", lambda dialog: dialog.accept())
    start_time = perf_counter()
    page.goto(f"{server.url}/voila/render/app.ipynb")
    page.locator(CONVERGED_SELECTOR).wait_for()
    yield "app converged, s", perf_counter() - start_time


def main(directory):
    """Build in `directory`, measure a visit, and save the table."""
    home, command_prefix = build_image(Path(directory).resolve())
    start_time = perf_counter()
    subprocess.run([*command_prefix, "python", "-c", LOAD_SCRIPT], check=True)
    rows = [("importing and loading the cache, s", perf_counter() - start_time)]
    lab = ["env", f"JUPYTER_CONFIG_PATH={home / '.jupyter'}", *command_prefix, "jupyter-lab"]
    with start_jupyter(lab) as (server, browser), limit_memory(server) as samples:
        rows += measure_visit(browser.new_page(), server)
    rows.append(("peak, GB", max(samples)))
    cases.save_table(pd.DataFrame(rows, columns=["step", "value"]), "binder")


if __name__ == "__main__":
    main(*sys.argv[1:])
