// A reporter for Vitest. Its own JSON reporter calls an expected failure a pass, and loses the text of a time-out.
import events from "./events.cjs";

function problem(error) {
  const compared = error.actual !== undefined && error.expected !== undefined && error.showDiff !== false;
  return {
    type: String(error.name ?? "Error"),
    message: String(error.message ?? error),
    stack: String(error.stack ?? ""),
    ...(compared && { actual: String(error.actual).slice(0, 500), expected: String(error.expected).slice(0, 500) }),
  };
}

const brokeInHook = (task) => Object.values(task.result?.hooks ?? {}).some((state) => state !== "pass");

function* tests(suite, titles, above) {
  // A suite's own errors are those of beforeAll and afterAll.
  const broken = suite.result?.errors?.[0] ?? above;
  for (const task of suite.tasks) {
    const named = [...titles, task.name];
    if (task.tasks) {
      yield* tests(task, named, broken);
      continue;
    }
    const state = task.result?.state;
    const error = task.result?.errors?.[0] ?? broken;
    let status = state === "pass" ? "passed" : state === "fail" ? "failed" : "skipped";
    if (task.fails && status !== "skipped") status = status === "passed" ? "xfailed" : "xpassed";
    if (broken || (status === "failed" && brokeInHook(task))) status = "error";
    yield { titles: named, status, problem: error && status !== "passed" ? problem(error) : null };
  }
}

export default class {
  told = new WeakSet();

  tell(file) {
    if (this.told.has(file)) return;
    this.told.add(file);
    const error = file.result?.errors?.[0];
    events.tell({ event: "file", file: file.filepath, tests: [...tests(file, [])], problem: error && problem(error) });
  }

  onInit(vitest) {
    this.ignoresStray = vitest.config.dangerouslyIgnoreUnhandledErrors;
  }

  // An unhandled error fails Vitest's own run, although every test passes.
  tellStray(errors = []) {
    for (const error of this.ignoresStray ? [] : errors) {
      events.tell({ event: "stray", file: error?.VITEST_TEST_PATH ?? "", problem: problem(error ?? "") });
    }
  }

  onTestModuleEnd(module) {
    this.tell(module.task);
  }

  onTestRunEnd(modules, errors) {
    modules.forEach((module) => this.tell(module.task));
    this.tellStray(errors);
  }

  // Before Vitest 3.
  onFinished(files = [], errors) {
    files.forEach((file) => this.tell(file));
    this.tellStray(errors);
  }
}
