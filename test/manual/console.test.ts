import { testPage } from "./page.ts";

testPage("docs/console.md", {
  policy: "extends: [coding]",
  varying: [/(?<=#ticket=)\S+/],
  // It serves until it is stopped, which a second terminal does once it has printed its link.
  setup(world) {
    const untilPrinted = "until grep -q Ctrl-C ~/printed; do sleep 0.05; done";
    world.standIn("ambit console", `: >~/printed; ambit console >~/printed & ${untilPrinted}; cat ~/printed; kill $!`);
  },
});
