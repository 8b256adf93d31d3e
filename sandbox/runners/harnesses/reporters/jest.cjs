// A reporter for Jest. `--json` writes nothing until the end, and fails on values that JSON cannot hold.
const { readFileSync } = require("node:fs");
const { shown, tell } = require("./events.cjs");

function problem(stack, detail) {
  const text = stack.replace(/\x1b\[[\d;]*m/g, "");
  const heading = text.split(/\n\s+at /)[0];
  const [, type = "Error", message] = /^(?:([A-Z]\w*)(?: \[\w+\])?(?:: |$))?([^]*)/.exec(heading);
  const result = detail?.matcherResult ?? (detail?.code === "ERR_ASSERTION" ? detail : undefined);
  const compared = typeof result === "object" && "actual" in result && "expected" in result;
  return {
    type,
    message,
    stack: text,
    checked: result !== undefined || /^(expect|assert)[.(]/.test(message),
    ...(compared && { actual: shown(result.actual), expected: shown(result.expected) }),
  };
}

function test(result, lines) {
  const stack = result.failureMessages[0];
  // Before Jest 30, only the source tells that a test is meant to fail.
  const failing = result.failing ?? /\b(test|it)(\.\w+)*\.failing\b/.test(lines[result.location?.line - 1] ?? "");
  let status = ["passed", "failed"].includes(result.status) ? result.status : "skipped";
  if (failing && status !== "skipped") status = status === "passed" ? "xfailed" : "xpassed";
  if (status === "failed" && /_callCircusHook|for a hook/.test(stack)) status = "error";
  return {
    titles: [...result.ancestorTitles, result.title],
    status,
    problem: stack ? problem(stack, result.failureDetails?.[0]) : null,
  };
}

module.exports = class {
  onTestResult(_, { testFilePath, testResults, testExecError: error, failureMessage }) {
    const lines = readFileSync(testFilePath, "utf8").split("\n");
    const message = String(error?.message || failureMessage || error?.stack);
    tell({
      event: "file",
      file: testFilePath,
      tests: testResults.map((result) => test(result, lines)),
      problem: error && { type: /^[A-Z]\w*Error/.exec(error.stack ?? "")?.[0] ?? "Error", message, stack: "" },
    });
  }
};
