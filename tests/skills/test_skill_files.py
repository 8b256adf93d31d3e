import pytest

from redfirst.agents.registry import STRATEGIES
from redfirst.policies.errors import BadInput
from redfirst.skills.catalogue import Catalogue, in_folder
from redfirst.skills.loader import SkillSource, load
from redfirst.skills.router import Request, read, route
from redfirst.skills.scaffold import create


@pytest.fixture
def folder(tmp_path):
    return create("mine", tmp_path)


def edited(folder, name, old, new):
    text = (folder / name).read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new, 1))
    return SkillSource.on_disk(folder, "user")


@pytest.mark.parametrize(
    ("name", "old", "new", "told"),
    [
        ("skill.yaml", "version: 1", "version: 2", "`version`"),
        ("skill.yaml", "version: 1", "", "`version` is missing"),
        ("skill.yaml", "may_edit: [source]", "may-edit: [source]", "`phases.1.may-edit` is not a known key"),
        ("skill.yaml", "may_edit: [source]", "may_edit: [source]\n    may_edit: [tests]", "given twice"),
        ("skill.yaml", "[tests]", "[test]", "Write `tests`"),
        ("skill.yaml", "[patch, model]", "[from-report]", "implementer has no strategy"),
        ("skill.yaml", "fails-as-reported, ", "", "needs a test that was red first"),
        ("skill.yaml", "name: green", "name: red", "same name"),
        ("skill.yaml", "inputs: [issue]", "inputs: !!python/object/apply:os.getcwd []", "line 5"),
        ("SKILL.md", 'name: "mine"', "name: other", "the folder is 'mine'"),
        ("SKILL.md", "---\n", "", "must open with"),
    ],
)
def test_an_invalid_skill_says_where_and_why(folder, name, old, new, told):
    with pytest.raises(BadInput) as caught:
        load(edited(folder, name, old, new), STRATEGIES)
    assert f"{name} is invalid" in caught.value.cause
    assert told in caught.value.cause


def test_a_skill_saved_on_windows_is_the_same_skill(folder):
    clean = load(SkillSource.on_disk(folder, "user"), STRATEGIES)
    for file in folder.iterdir():
        file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert load(SkillSource.on_disk(folder, "user"), STRATEGIES) == clean


@pytest.mark.parametrize(("trust", "origin"), [(False, "bundled"), (True, "repo")])
def test_a_repo_replaces_a_bundled_skill_only_when_trusted(tmp_path, trust, origin):
    create("fix-bug", tmp_path)
    found = Catalogue.gather(in_folder(tmp_path, "repo"), STRATEGIES, trust_repo=trust)
    assert found.get("fix-bug").origin == origin


@pytest.mark.parametrize(
    ("title", "body", "labels", "skill"),
    [
        ("It gives 3", "I wanted 4", [], "fix-bug"),
        ("Crash in the new feature", "Traceback (most recent call last)", [], "fix-bug"),
        ("Add support for weeks", "Today it fails", [], "add-feature"),
        ("Crash", "Traceback", ["type: Enhancement"], "add-feature"),
        ("Crash", "Traceback, a regression: an SQL\ninjection", [], "mine"),
        ("Crash", "sql injections", [], "fix-bug"),
    ],
)
def test_triggers_choose_the_skill(folder, title, body, labels, skill):
    mine = edited(folder, "skill.yaml", "phrases: []", "phrases: [sql injection]")
    skills = Catalogue.gather([mine], STRATEGIES, trust_repo=False).skills.values()
    assert route(skills, Request(title=title, text=f"{title}\n{body}", labels=labels)).skill.name == skill


def test_a_skill_with_only_files_is_chosen_by_a_path_in_the_report(folder):
    mine = edited(folder, "skill.yaml", 'labels: ["mine"]', 'files: ["billing/**"]')
    skills = Catalogue.gather([mine], STRATEGIES, trust_repo=False).skills.values()
    assert route(skills, Request(text="A bug in billing/tax.py")).skill.name == "mine"
    assert route(skills, Request(text="A bug in shipping/tax.py")).skill.name == "fix-bug"


def test_a_users_examples_route_issues_and_messages_alike(folder):
    examples = """# Translations
        the German translation of the menu is missing
        French strings are not translated on the basket page
        check the locale files for missing translations
        the Spanish catalogue has untranslated messages
        a translated string lost its placeholder
        plural forms are wrong in the Polish locale
    """
    text = "The Italian translation is missing from the locale files"
    (folder / "examples.txt").write_text(examples)
    skills = list(Catalogue.gather([SkillSource.on_disk(folder, "user")], STRATEGIES, trust_repo=False).skills.values())
    chosen = route(skills, Request(title=text, text=text))
    assert (chosen.skill.name, chosen.certain) == ("mine", False)
    assert "examples" not in chosen.skill.model_dump()
    reading = read(skills, text)
    assert (reading.meanings[0].name, reading.sure) == ("mine", True)
    assert not read(skills, f"{text}?").sure
    assert route(skills, Request(text="mean([]) crashes")).skill.name == "fix-bug"
    assert route(skills, Request(text="Refactor the cart")).skill.name != "refactor"
