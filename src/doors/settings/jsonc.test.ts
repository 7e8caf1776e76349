import fc from "fast-check";
import { expect, test } from "vitest";
import { editJsonc, readJsonc } from "./jsonc.ts";

const COMMENTED = '\ufeff{\r\n\t// why\r\n\t"a": [1, 2], // beside a\r\n\t"b": { "c": true } // beside b\r\n}\r\n';

test("adds a member in the file's own layout and takes it out again", () => {
  const added = editJsonc(COMMENTED, ["hooks", "list", 0], "x");
  expect(added).toBe(
    COMMENTED.replace("} // beside b", '}, // beside b\r\n\t"hooks": {\r\n\t\t"list": [\r\n\t\t\t"x"\r\n\t\t]\r\n\t}'),
  );
  expect(editJsonc(added, ["hooks"], undefined)).toBe(COMMENTED);
});

test("keeps every comment whichever member goes", () => {
  for (const path of [["a"], ["b"], ["a", 0], ["a", 1], ["b", "c"]]) {
    const edited = editJsonc(COMMENTED, path, undefined);
    expect(edited.match(/\/\/ [\w ]+/g)).toEqual(["// why", "// beside a", "// beside b"]);
    expect(readJsonc(edited, "f")).not.toEqual(readJsonc(COMMENTED, "f"));
  }
});

test("a missing, empty or comment-only file is an empty object", () => {
  for (const text of [undefined, "", " \n", "// nothing yet"]) {
    expect(readJsonc(editJsonc(text, ["a"], 1), "f")).toEqual({ a: 1 });
  }
});

test("names the line of a mistake, and a setting of the wrong kind", () => {
  expect(() => readJsonc('{\n"a": 1\n"b": 2}', "f.json")).toThrow("f.json:3 is not valid JSON");
  expect(() => readJsonc("[]", "f.json")).toThrow("must hold a JSON object");
  expect(() => editJsonc('{"a": 1}', ["a", 0], 2)).toThrow('"a" must be a list');
});

test("an edit changes its own value and no other, in any layout", () => {
  const settings = fc.dictionary(fc.constantFrom("a", "b", "c"), fc.array(fc.oneof(fc.string(), fc.integer())));
  const layouts = fc.constantFrom("", "  ", "\t");
  const property = fc.property(settings, layouts, fc.constantFrom("a", "z"), (before, indent, key) => {
    const text = JSON.stringify(before, null, indent);
    const { [key]: _, ...others } = before;
    expect(readJsonc(editJsonc(text, [key], { x: [1] }), "f")).toEqual({ ...before, [key]: { x: [1] } });
    expect(readJsonc(editJsonc(text, [key], undefined), "f")).toEqual(others);
  });
  fc.assert(property, { seed: 1 });
});
