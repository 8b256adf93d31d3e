// Loaded into every Node.js process of a run. A runner's own time limit cannot stop a loop that never yields.
const { Worker } = require("node:worker_threads");
const { tell } = require("./events.cjs");

process.env.REDFIRST_RUNNER_PID ??= String(process.pid);

const WATCH = `
const { workerData: { turn, milliseconds, runner, events } } = require("node:worker_threads");
for (;;) {
  const seen = Atomics.load(turn, 0);
  const testing = seen % 2 === 1;
  if (Atomics.wait(turn, 0, seen, testing ? milliseconds : Infinity) === "timed-out") {
    require(events).tell({ event: "hung" });
    try { process.kill(runner, "SIGKILL"); } finally { process.kill(process.pid, "SIGKILL"); }
  }
}`;
const workerData = {
  turn: new Int32Array(new SharedArrayBuffer(4)), // odd while a test runs
  milliseconds: Number(process.env.REDFIRST_TEST_SECONDS) * 1000,
  runner: Number(process.env.REDFIRST_RUNNER_PID),
  events: require.resolve("./events.cjs"),
};
let watcher;

// The hooks that are planted in each test file call this: with a name as a test starts, and with none as it ends.
process.redfirstMark = (file, name) => {
  watcher ??= new Worker(WATCH, { eval: true, workerData, execArgv: [] });
  watcher.unref();
  tell(name === undefined ? { event: "end" } : { event: "start", file, name });
  const now = Atomics.load(workerData.turn, 0);
  Atomics.store(workerData.turn, 0, now + (now % 2 === (name === undefined ? 1 : 0) ? 1 : 2));
  Atomics.notify(workerData.turn, 0);
};
