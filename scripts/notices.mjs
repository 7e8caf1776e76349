// Gathers the licences of the packages whose code the bundles hold.
import { readdirSync, readFileSync } from "node:fs";

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
/** A package that is itself a bundle marks where the code of another begins. */
const EMBEDDED = /^\/\/#region .*\/(node_modules\/(?:@[^/]+\/)?[^/.][^/]*)\//gm;

/** The text of the notices, from esbuild's results. Throws if a package has no licence file. */
export function noticesFor(results) {
  const files = results
    .flatMap(({ metafile }) => Object.values(metafile.outputs))
    .flatMap(({ inputs }) => Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0))
    .filter((file) => PACKAGE_FOLDER.test(file));
  const folders = [...new Set(files)].flatMap((file) => [
    PACKAGE_FOLDER.exec(file)[0],
    ...Array.from(readFileSync(file, "utf8").matchAll(EMBEDDED), ([, folder]) => folder),
  ]);
  const notices = [...new Set(folders)].sort().map(noticeOf);
  return ["The files in this folder hold code from the packages below.", ...notices].join(`\n\n${"=".repeat(80)}\n`);
}

function noticeOf(folder) {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} is bundled, and has no licence file.`);
  return [`${name} (${license})`, ...files.map((file) => readFileSync(`${folder}/${file}`, "utf8").trim())].join(
    "\n\n",
  );
}
