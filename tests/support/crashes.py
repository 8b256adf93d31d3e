"""Runs that can be cut off anywhere, and compared with a whole one.

As a program, `crashes.py FAULT PLACE COUNT WORDS...` is `redfirst WORDS...` with one fault at an exact place:
the COUNTth time that a record of the kind PLACE is about to be appended, or that the file PLACE is saved.
"""

import resource
import signal
import sys
from difflib import ndiff

from fake_provider import FakeProvider, call, create, forever, submit
from shop import BUG, FIX, ISSUE, PRICES, TEST, TEST_FILE, TEST_ID, WRITE_FIX, WRITE_TEST, make_patch

from redfirst.policies.audit.reader import event_of, records

_TOLD_BY = ("agent", "action", "tool", "source", "target", "purpose", "summary", "phase", "allowed", "error", "url")


def by_turn(*turns):
    """The answer depends on the conversation alone, so a call that was in flight can be made again."""
    return [forever(lambda request: turns[sum(m["role"] == "assistant" for m in request.body["messages"])])]


def steady_provider(kind="model"):
    look = call("read", path="shop/prices.py")
    passing = [create(TEST_FILE, TEST.replace("1800", "1990")), submit(TEST_ID)]
    tried = [create(TEST_FILE, TEST), call("run_tests", tests=[TEST_ID])]
    writer = by_turn(look, passing, WRITE_TEST) if kind == "retry" else by_turn(look, tried, submit(TEST_ID))
    return FakeProvider(test_writer=writer, implementer=by_turn(look, WRITE_FIX))


def run_words(repo, kind, provider=None):
    (issue := repo.parent / "issue.md").write_text(ISSUE)
    words = ["run", str(repo), "--issue", str(issue)]
    if kind == "patch":
        return [*words, "--patch", str(make_patch(repo, {"shop/prices.py": PRICES.replace(BUG, FIX)}))]
    return [*words, "--strategy", "model", *provider.flags()]


def story(log):
    """What happened, without timings, and without the marks of having stopped and gone on."""
    events = (event_of(log, record) for record in records(log) if record.kind != "resumed")
    told = (event for event in events if getattr(event, "final", True))
    return [(event.kind, *(getattr(event, name) for name in _TOLD_BY if hasattr(event, name))) for event in told]


def difference(whole, other):
    return [line for line in ndiff([*map(str, whole)], [*map(str, other)]) if line[0] in "+-"]


def _strike(fault, log):
    if fault == "full":  # the kernel lets a few more bytes into the log, and none into any larger file
        resource.setrlimit(resource.RLIMIT_FSIZE, (log.stat().st_size + 40, resource.RLIM_INFINITY))
        return
    if fault == "torn":
        with log.open("ab") as stream:
            stream.write(b'{"data":{"agent":"test-wr')
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.raise_signal({"ctrl-c": signal.SIGINT, "stop": signal.SIGSTOP}.get(fault, signal.SIGKILL))


def _main(fault, place, count, *words):
    from redfirst.orchestrator.cli import main
    from redfirst.orchestrator.runs.store import RunFolder
    from redfirst.policies.audit.log import AuditLog

    append, save, seen = AuditLog.append, RunFolder.save, []

    def reach(name, log):
        seen.append(name)
        if name == place and seen.count(name) == int(count):
            _strike(fault, log)

    AuditLog.append = lambda log, event: reach(event.kind, log.path) or append(log, event)
    RunFolder.save = lambda folder, name, value: reach(name, folder.audit) or save(folder, name, value)
    sys.argv = ["redfirst", *words]
    main()


if __name__ == "__main__":
    sys.dont_write_bytecode = True  # a full disk would cut it short
    _main(*sys.argv[1:])
