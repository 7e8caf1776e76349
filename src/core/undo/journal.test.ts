import { expect, test } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { JournalWriter, keptCalls } from "./journal.ts";

test("calls of one millisecond come newest first, though each is in a file of its own", () => {
  const { state } = testWorld();
  const writer = new JournalWriter(state, 0);
  const ids = [..."abcdefghijkl"];
  for (const id of ids) writer.append({ call: { id, time: 1, changes: [] } });
  writer.close();
  expect(Array.from(keptCalls([state]), ({ id }) => id)).toEqual(ids.toReversed());
});
