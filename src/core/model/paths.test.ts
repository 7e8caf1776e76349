import { expect, test } from "vitest";
import { withFolderAs } from "./paths.ts";

test("a folder is renamed in a text, and a sibling that starts with its name is not", () => {
  expect(withFolderAs("cp '/h/app' /h/app/a /h/app-private /h/apple /h/app.old /h/app.", "/h/app", "X")).toBe(
    "cp 'X' X/a /h/app-private /h/apple /h/app.old X.",
  );
});
