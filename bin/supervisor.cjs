// Runs the supervisor from V8's code cache.
"use strict";
exports.program = "supervisor";
require("./ambit.cjs");
