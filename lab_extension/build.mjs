// Builds the extension into dist/. With --watch, it rebuilds whenever a source file changes, and
// copies each build to the directory named by MMTC_LAB_EXTENSION_DIR, if that is set.

import { execFileSync } from "node:child_process";
import { cpSync, rmSync, watch } from "node:fs";
import { buildSync } from "esbuild";

const WATCH_DEBOUNCE_MS = 100;

function buildExtension() {
  rmSync("lib", { recursive: true, force: true });
  buildSync({ entryPoints: ["src/*.ts"], outdir: "lib", format: "esm", target: "es2022" });
  const bundlerArguments = [
    "node_modules/@jupyter/builder/lib/build-labextension.js",
    "--core-package-file",
    "node_modules/@jupyterlab/core-meta/core.package.json",
    ".",
  ];
  execFileSync(process.execPath, bundlerArguments, { stdio: "inherit" });
}

// Each rebuild is a full build: the bundler's own --watch crashes in its licence plugin.
function rebuildExtension() {
  try {
    buildExtension();
  } catch (error) {
    if (error.errors || error.status) return; // esbuild or the bundler has printed the cause.
    throw error;
  }
  const installDirectory = process.env.MMTC_LAB_EXTENSION_DIR;
  if (installDirectory) cpSync("dist", installDirectory, { recursive: true });
}

if (process.argv.includes("--watch")) {
  let timer;
  for (const directory of ["src", "style"]) {
    watch(directory, () => {
      clearTimeout(timer);
      timer = setTimeout(rebuildExtension, WATCH_DEBOUNCE_MS);
    });
  }
  rebuildExtension();
} else {
  buildExtension();
}
