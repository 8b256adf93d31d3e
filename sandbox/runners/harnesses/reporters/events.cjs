// What the reporters and the watchdog tell redfirst: one line of JSON for each event, written at once.
const { appendFileSync } = require("node:fs");
const { inspect } = require("node:util");

const file = process.env.REDFIRST_EVENTS;

exports.tell = (event) => appendFileSync(file, `${JSON.stringify(event)}\n`);

exports.shown = (value) => inspect(value, { breakLength: Infinity, depth: 4 }).slice(0, 500);
