"""Reading an OpenAPI document, judging answers by it, and checking a model's quotes from it."""

import json
import socket
from email.message import Message
from types import SimpleNamespace

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from repos import write

from redfirst.agents.test_writer.api.prose import rules_in
from redfirst.agents.test_writer.api.quotes import Described, Field, Rule, is_stated
from redfirst.sandbox.guest.api.checks.calls import Answer, Call
from redfirst.sandbox.guest.api.checks.contract import Contract
from redfirst.sandbox.guest.api.checks.document import Document
from redfirst.sandbox.guest.api.checks.schemas import faults
from redfirst.sandbox.guest.api.load import opened
from redfirst.sandbox.guest.api.observations import symptoms
from redfirst.sandbox.guest.api.sanitize import for_schemathesis
from redfirst.sandbox.guest.api.scripts import function, literal
from redfirst.sandbox.guest.api.trials import crash_in
from redfirst.sandbox.guest.app.explore import Refused
from redfirst.sandbox.guest.security.markers import differ, handlers

NOTE = """
    type: object
    required: [title]
    properties:
      id: {type: integer, readOnly: true}
      title: {type: string, maxLength: 5}
      done: {type: string, enum: [yes, no]}
      due: {type: string, format: date, example: 2030-01-15}
"""
NEW = """
    openapi: 3.0.3
    servers: [{url: "https://notes.example/v1"}]
    paths:
      /notes/{id}:
        put:
          description: A title is never empty.
          parameters:
            - {name: id, in: path, required: true, schema: {type: integer}}
            - {name: limit, in: query, schema: {type: integer, minimum: 1}}
          requestBody: {required: true, content: {application/json: {schema: {$ref: "parts/note.yaml"}}}}
          responses:
            200: {description: x, content: {application/json: {schema: {$ref: "./parts/note.yaml"}}}}
            404: {description: x, content: {application/json: {schema: {type: object}}}}
"""
OLD = """
    swagger: "2.0"
    basePath: /v1
    produces: [application/json]
    paths:
      /notes/{id}:
        put:
          description: A title is never empty.
          parameters:
            - {name: id, in: path, required: true, type: integer}
            - {name: limit, in: query, type: integer, minimum: 1}
            - {name: note, in: body, required: true, schema: {$ref: "parts/note.yaml"}}
          responses:
            200: {description: x, schema: {$ref: "parts/note.yaml"}}
            404: {description: x, schema: {type: object}}
"""


def opening(folder, text):
    write(folder, {"api.yaml": text, "parts/note.yaml": NOTE})
    app = SimpleNamespace(settings={"openapi": "api.yaml"}, root=folder, avoids=lambda *_: False)
    app.get = lambda _: SimpleNamespace(status=200)
    return opened(app)


def answer(status=200, body=b'{"title": "a"}', kind="application/json", **parts):
    headers = Message()
    headers["Content-Type"] = kind
    return Answer(
        Call("PUT /v1/notes/{id}", **{"path": {"id": 1}, "json": {"title": "a"}, **parts}), status, headers, body
    )


@pytest.mark.parametrize("text", [NEW, OLD, json.dumps(yaml.safe_load(NEW)).encode("utf-16")], ids=["3", "2", "json"])
def test_what_breaks_the_document_is_a_fault_and_what_is_a_matter_of_taste_is_not(tmp_path, text):
    contract = Contract(None, opening(tmp_path, text)[0])

    def kinds(*arguments, **parts):
        return [symptom.kind for symptom in symptoms(contract, answer(*arguments, **parts), None)]

    assert kinds(500) == ["error"]
    assert kinds(201) == kinds(409) == ["status"]
    assert kinds(kind="text/html") == kinds(404, kind="text/html") == ["header"]
    assert kinds(body=b"{}") == kinds(body=b"<p>") == kinds(body=b'{"title": "a", "due": "Mon, 1 Jan"}') == ["body"]
    for sent in ({"title": "toolong"}, {}, {"title": ["a"]}, {"title": "a", "done": "maybe"}):
        assert kinds(json=sent) == ["accepted"]
    assert kinds(query={"limit": "0"}) == ["accepted"]

    assert kinds() == kinds(400, b"") == kinds(302, b"") == kinds(503, b"") == []
    assert kinds(404, kind="text/html", path={"id": "x"}) == kinds(404, kind="text/html", path={"id": -1}) == []
    for sent in ({"title": 12}, {"title": " a     "}, {"title": "a", "done": "YES", "id": "x", "more": 1, "due": None}):
        assert kinds(json=sent) == []
    assert kinds(query={"limit": "many", "other": 1}) == kinds(query={"limit": ["0", "1"]}) == []

    contract.stated("A title is short.", "PUT /v1/notes/{id}", "json.title", minLength=1)
    assert kinds(json={"title": ""}) == []
    contract.stated("A title is never empty.", "PUT /v1/notes/{id}", "json.title", minLength=1)
    assert kinds(json={"title": ""}) == ["accepted"]


def test_mending_the_document_turns_a_check_green(tmp_path):
    for old, new in (("minimum: 1", "minimum: 0"), ("/notes/{id}", "/memos/{id}")):
        contract = Contract(None, opening(tmp_path, NEW.replace(old, new))[0])
        assert contract.wrongly_accepted(answer(query={"limit": 0})) == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "not a JSON object"),
        ('{"openapi": "3.0.0",\n "paths": {', "not valid JSON: .* line 2"),
        ("openapi: 3.0.0\npaths: [", "not valid JSON or YAML: .* line 2"),
        (b"\x89PNG\x00\x01", "not valid JSON or YAML"),
        ("paths: {}", "no `openapi` or `swagger` version"),
        ("swagger: '1.2'", "version 1.2"),
        ("openapi: 3.1.0\npaths: {}", "no operations"),
        ("openapi: 3.1.0\npaths: [a]", "mapping for paths"),
        ("openapi: 3.1.0\npaths: {/a: {get: {responses: 5}}}", "responses of GET /a"),
        ("openapi: 3.1.0\npaths: {/a: {get: {parameters: [{name: x}]}}}", "parameter of GET /a"),
        ("openapi: 3.1.0\npaths: {/a: {$ref: '#/nowhere'}}", "#/nowhere, which is not there"),
        ("openapi: 3.1.0\npaths: {/a: {$ref: '#/paths/~1a'}}", "leads only to itself"),
        ("openapi: 3.1.0\npaths: &a {/a: *a}", "without end"),
        (NEW.replace("parts/note", "gone"), "no file gone.yaml"),
        (NEW.replace("parts/note", "../note"), "outside the repo"),
    ],
)
def test_an_invalid_document_is_refused_with_its_cause(tmp_path, text, said):
    with pytest.raises(Refused, match=f"The OpenAPI document api.yaml .*{said}"):
        opening(tmp_path, text)


def test_a_remote_reference_is_refused_and_nothing_is_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        there = f"//127.0.0.1:{server.getsockname()[1]}/note.yaml"
        for reference in (f"http:{there}", there, f"file://{tmp_path}/parts/note.yaml"):
            with pytest.raises(Refused, match="remote reference"):
                opening(tmp_path, NEW.replace("./parts/note.yaml", reference))
        data = f'minimum: 1}}, example: {{$ref: "http:{there}"}}, examples: {{a: {{externalValue: "http:{there}"}}}}'
        given_on = json.dumps(for_schemathesis(*opening(tmp_path, NEW.replace("minimum: 1}", data)), {}))
        assert "127.0.0.1" not in given_on
        assert "notes.example" not in given_on
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


_VALUES = st.recursive(
    st.none() | st.booleans() | st.sampled_from([-1, 2, 2.5, 3.0, "", "a", "abc"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)
_PLAIN = st.sampled_from(
    [
        *({"type": x} for x in ("string", "integer", "number", "boolean", "object", "array", ["string", "null"])),
        *({x: 2} for x in ("minimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "const")),
        *({"required": ["a"]}, {"enum": ["a", 3]}, {"pattern": "^a$"}, {"additionalProperties": False}),
    ]
)
_SCHEMAS = st.recursive(
    _PLAIN,
    lambda inner: (
        st.builds(lambda x: {"items": x}, inner)
        | st.builds(lambda x, y: {"properties": {"a": x}, "additionalProperties": y}, inner, inner)
        | st.builds(lambda key, x, y: {key: [x, y]}, st.sampled_from(["allOf", "anyOf"]), inner, inner)
    ),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(_SCHEMAS, _VALUES)
def test_the_delivered_validator_agrees_with_jsonschema(schema, value):
    valid = jsonschema.Draft202012Validator(schema).is_valid(value)
    assert (not list(faults(Document({}), schema, value, "answer"))) == valid


def test_a_parent_and_its_kinds_may_name_each_other():
    kinds = {name: {"allOf": [{"$ref": "#/pet"}, {"required": [name]}]} for name in "abcd"}
    document = Document({"pet": {"oneOf": [{"$ref": f"#/{name}"} for name in kinds]}, **kinds})
    assert [bool(list(faults(document, {"$ref": "#/pet"}, x, "answer"))) for x in ({"c": 1}, {})] == [False, True]


@pytest.mark.parametrize(
    ("kind", "sentence", "keyword", "value", "stated"),
    [
        ("string", "At most 80 characters.", "maxLength", 80, True),
        ("string", "At most 80 characters.", "minLength", 80, False),
        ("string", "At most 80 characters.", "maxLength", 8, False),
        ("string", "At most 80 words.", "maxLength", 80, False),
        ("string", "Must not be empty.", "minLength", 1, True),
        ("string", "Longer than 1,000 characters is rejected.", "maxLength", 1000, True),
        ("string", "Truncated to at most 80 characters.", "maxLength", 80, False),
        ("integer", "Between one and five.", "maximum", 5, True),
        ("integer", "Between 1 and 5.", "minimum", 5, False),
        ("integer", "Stars (1-5).", "minimum", 1, True),
        ("integer", "Stars (1-5).", "maximum", 5, True),
        ("integer", "Must be positive.", "minimum", 1, True),
        ("number", "Must be positive.", "minimum", 1, False),
        ("integer", "Less than 10.", "maximum", 10, False),
        ("integer", "No more than 10.", "maximum", 10, True),
        ("integer", "At most 10 unless the user is staff.", "maximum", 10, False),
        ("integer", "Defaults to 20.", "maximum", 20, False),
        ("string", "One of red, green or blue.", "enum", ["red", "green", "blue"], True),
        ("string", "One of red, green or blue.", "enum", ["red", "green"], False),
        ("string", "A code such as AB-12.", "example", "AB-12", True),
        ("string", "A code such as AB-12.", "example", "AB-13", False),
    ],
)
def test_a_limit_counts_only_if_its_sentence_says_so(kind, sentence, keyword, value, stated):
    field = Field(at="json.size", type=kind, description=f"The size. {sentence}", has=())
    rule = Rule(operation="POST /x", at=field.at, keyword=keyword, value=value, quote=sentence)
    assert is_stated(rule, Described(label="POST /x", prose="", fields=(field,))) == stated


def test_a_quote_must_be_in_the_document_whole_and_about_its_field():
    fields = tuple(Field(at=f"json.{name}", type="integer", description="", has=()) for name in ("size", "age"))
    prose = "The size is at most 9, and the age at least 3. If it is new, the age is at most 5."
    said = [("size", 9, prose[:46]), ("age", 9, prose[:46]), ("age", 5, prose[-21:]), ("size", 7, "size is at most 7")]
    lines = [{"at": f"json.{at}", "keyword": "maximum", "value": str(x), "quote": quote} for at, x, quote in said]
    rules = list(rules_in(f"Sure {{:\n```json\n{json.dumps(lines)}\n``` {{}}", "POST /x"))
    operation = Described(label="POST /x", prose=prose, fields=fields)
    assert [is_stated(rule, operation) for rule in rules] == [True, False, False, False]


def test_the_apps_words_stay_text_in_a_test():
    text = 'x"""\\\n\'; raise SystemExit  # \U0001f600\ud800'
    space = {}
    exec(function("test_it", text, [f"return {literal({text: [text, text.encode(errors='replace')]})}"]), space)
    assert space["test_it"]() == {text: [text, text.encode(errors="replace")]}


def test_a_crash_is_placed_in_the_project_and_one_for_want_of_a_network_is_told_apart():
    frames = '  File "/repo/a.py", line 3, in f\n    g()\n  File "/env/site-packages/b.py", line 9, in g\n    h()\n'
    crash = crash_in(f"Traceback:\n{frames}sqlite3.IntegrityError: UNIQUE\n127.0.0.1 - 500\n", "/repo")
    assert (crash.raised, crash.place, crash.offline) == ("IntegrityError", "a.py:3", False)
    assert crash_in(f"{frames}OSError: [Errno 101] Network is unreachable\n", "/repo").offline


@pytest.mark.parametrize(
    ("page", "runs"),
    [
        ("<p><b onclick=m></p>", True),
        ('<input value="" onclick="m" x="">', True),
        ('<a href="javascript:m">', True),
        ("<textarea></textarea><b onclick=m>", True),
        ("<p>&lt;b onclick=m&gt;</p>", False),
        ("<textarea><b onclick=m></textarea>", False),
        ('<input value="<b onclick=m>">', False),
        ("<!-- <b onclick=m> --><script>'<b onclick=m>'</script>", False),
    ],
)
def test_unescaped_output_is_judged_by_parsing(page, runs):
    assert bool(handlers(answer(body=page.encode(), kind="text/html"), "m")) == runs
    assert handlers(answer(body=page.encode()), "m") == []


def test_a_lockout_or_a_growing_list_is_not_taken_for_sql():
    def answering(*answers):
        waiting = iter(answers)
        return differ(lambda _: next(waiting), "a", "b")

    assert not answering(*map(answer, (401, 429, 429, 429)))
    assert not answering(*(answer(body=json.dumps([0] * size).encode()) for size in range(4)))
    assert answering(*(answer(body=json.dumps([0] * size).encode()) for size in (2, 0, 0, 2)))
