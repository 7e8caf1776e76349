import { readFileSync } from "node:fs";
import { join } from "node:path";
import { INSTALL_FOLDER } from "../../core/os/places.ts";

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Ambit</title>
<link rel="icon" href="/icon.svg">
<link rel="stylesheet" href="/console.css">
<script src="/console.js" defer></script>
<noscript>The console needs JavaScript. In a terminal, use ambit approvals, ambit log and ambit undo.</noscript>
</html>`;

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">
<rect width="32" height="32" rx="8" fill="#4653d8"/>
<circle cx="16" cy="16" r="8.5" fill="none" stroke="#fff" stroke-width="2.5"/>
<circle cx="16" cy="16" r="3" fill="#fff"/>
</svg>`;

/** All that is served without a token, by path. None of it depends on the user or the state. */
export function loadAssets(): Readonly<Record<string, { readonly type: string; readonly text: string }>> {
  const built = (name: string): string => readFileSync(join(INSTALL_FOLDER, "dist/browser", name), "utf8");
  return {
    "/": { type: "text/html", text: PAGE },
    "/icon.svg": { type: "image/svg+xml", text: ICON },
    "/console.css": { type: "text/css", text: built("console.css") },
    "/console.js": { type: "text/javascript", text: built("console.js") },
  };
}
