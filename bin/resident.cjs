// Runs the resident from V8's code cache.
"use strict";
exports.program = "resident";
require("./ambit.cjs");
