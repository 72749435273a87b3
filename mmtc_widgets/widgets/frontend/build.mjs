// Bundles the front end into ../static. With --watch, it rebuilds whenever a source file changes.

import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, watch, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const OUTPUT_DIRECTORY = "../static";
const WATCH_DEBOUNCE_MS = 100;
const OPTIONS = { bundle: true, format: "esm", minify: true, target: "es2022", write: false };

/** Returns the entry module, which registers each .tsx file in views/ under its file name. */
function generateEntry() {
  const files = readdirSync("views").filter((file) => file.endsWith(".tsx"));
  return `
    import { createMount } from "./app";
    ${files.map((file, index) => `import view${index} from "./views/${file}";`).join("\n")}
    export const mount = createMount({
      ${files.map((file, index) => `"${basename(file, ".tsx")}": view${index}`).join(",")}
    }, css);`;
}

function collectLicences(inputPaths) {
  const directories = new Set(
    inputPaths.flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
  );
  const licences = [...directories].sort().map((directory) => {
    const { name, version, license } = JSON.parse(readFileSync(join(directory, "package.json")));
    const file = readdirSync(directory).find((each) => /^licen[cs]e/i.test(each));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(join(directory, file)) : ""}`;
  });
  return licences.join(`\n${"-".repeat(80)}\n`);
}

async function buildBundles() {
  const app = await build({
    ...OPTIONS,
    stdin: { contents: generateEntry(), resolveDir: "." },
    outfile: "app.js",
    metafile: true,
    loader: { ".woff2": "dataurl" },
    legalComments: "none",
    define: { css: "MMTC_CSS" },
  });
  const getOutput = (extension) =>
    app.outputFiles.find((file) => file.path.endsWith(extension)).text;
  const code = `const MMTC_CSS=${JSON.stringify(getOutput(".css"))};${getOutput(".js")}`;
  const hash = createHash("sha256").update(code).digest("hex").slice(0, 12);
  const loader = await build({
    ...OPTIONS,
    entryPoints: ["loader.ts"],
    define: { APP_HASH: JSON.stringify(hash) },
  });
  // The report embeds the charts' font, so that its figures are laid out as on screen.
  const font = await build({
    ...OPTIONS,
    entryPoints: ["chart-font.css"],
    loader: { ".woff2": "dataurl" },
  });

  mkdirSync(OUTPUT_DIRECTORY, { recursive: true });
  writeFileSync(join(OUTPUT_DIRECTORY, "app.js"), code);
  writeFileSync(join(OUTPUT_DIRECTORY, "loader.js"), loader.outputFiles[0].text);
  writeFileSync(join(OUTPUT_DIRECTORY, "chart-font.css"), font.outputFiles[0].text);
  writeFileSync(
    join(OUTPUT_DIRECTORY, "LICENSES.txt"),
    collectLicences(Object.keys(app.metafile.inputs)),
  );
}

async function rebuildBundles() {
  try {
    await buildBundles();
    console.log("Built the widgets' front end.");
  } catch (error) {
    if (!error.errors) throw error; // esbuild has already printed its own errors.
  }
}

if (process.argv.includes("--watch")) {
  let timer;
  for (const directory of [".", "views"]) {
    watch(directory, () => {
      clearTimeout(timer);
      timer = setTimeout(rebuildBundles, WATCH_DEBOUNCE_MS);
    });
  }
  await rebuildBundles();
} else {
  await buildBundles();
}
