// Preloaded into Qwen Code, which in a short session spends half of its processor time optimising its shell parser.
if (process.argv[1].endsWith("qwen-code/cli.js")) {
  delete process.env.NODE_OPTIONS;
  require("node:v8").setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
}
