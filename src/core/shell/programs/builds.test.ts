import { afterAll, expect, it } from "vitest";
import { effectsIn, exampleWorld } from "../../../../test/support/effects.ts";

const world = exampleWorld();
afterAll(world.remove);

it.each(
  Object.entries({
    "./mvnw -q clean deploy": "mvn deploy",
    "./mvnw test": "mvn test",
    "./gradlew build :lib:publishToSonatype": "gradle publish",
    "./gradlew publishToMavenLocal": "gradle publishToMavenLocal",
    "./gradlew build -x publish": "gradle build -x publish",
  }),
)("rules know %s as %s", (command, meaning) => {
  expect(effectsIn(world, command)[0].meaning.join(" ")).toBe(meaning);
});
