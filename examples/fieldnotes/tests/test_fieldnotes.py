from fieldnotes.similar import duplicates


def test_signing_in_needs_the_right_password(client):
    with client.session_transaction() as session:
        session["token"] = "t"
    form = {"token": "t", "username": "ada"}
    assert client.post("/login", data={**form, "password": "wrong"}).status_code == 401
    assert client.post("/login", data={**form, "password": "grey-heron"}).location == "/notes"


def test_visitors_see_no_notes(client):
    assert client.get("/notes").location == "/login"
    assert client.get("/api/notes").status_code == 401


def test_search_finds_only_your_own_notes(ada):
    page = ada.get("/notes?q=the").text
    assert "Heron nest" in page
    assert "Chanterelles" not in page


def test_a_note_is_added_changed_and_removed(ada):
    path = f"/api/notes/{ada.post('/api/notes', json={'title': 'Wren'}).json['id']}"
    assert ada.put(path, json={"title": "Wrens", "body": "Two"}).json["title"] == "Wrens"
    assert ada.get(path).json["body"] == "Two"
    assert ada.delete(path).status_code == 204
    assert ada.get(path).status_code == 404


def test_the_list_is_counted_in_pages(ada):
    listed = ada.get("/api/notes?limit=2").json
    assert (len(listed["notes"]), listed["total"], listed["pages"]) == (2, 3, 2)


def test_a_form_needs_its_token(ada):
    assert ada.post("/notes/new", data={"title": "Wren"}).status_code == 400
    assert ada.post("/notes/new", data={"title": "Wren", "token": "t"}).status_code == 302


def test_duplicates_ignore_case_and_spacing():
    assert duplicates(["Heron nest", "Otter", "heron  NEST"]) == ["heron  NEST"]
