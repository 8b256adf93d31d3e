"""The chat's page, with a scripted model."""

import pytest
from fake_provider import FakeProvider, call
from shop import make_shop

from redfirst.orchestrator.server import child


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path)


def test_the_page_shows_the_models_words_as_text_with_the_evidence_and_the_proposal(serve, monkeypatch):
    proposal = call("propose_run", skill="fix-bug", request="<i>discount</i> is wrong")
    script = [[call("read", path="shop/prices.py"), call("approve")], [proposal, call("answer", text="<b>Look</b>")]]
    with FakeProvider(other=script) as provider:
        monkeypatch.setenv("REDFIRST_MODEL", "openai:fake")
        monkeypatch.setenv("REDFIRST_BASE_URL", provider.base_url())
        web = serve()
        chat = web.submit.post("/api/chats", json={"repo": "shop", "text": "discount is wrong"}).json()["chat"]["id"]
        spool = web.service.jobs.spool
        child._carry_out(spool.get(chat))
        spool.remove(chat)
    page = web.submit.page(f"/chat/{chat}").text
    assert "&lt;b&gt;Look&lt;/b&gt;</blockquote>" in page
    assert "<li>read shop/prices.py</li>" in page
    assert "<li>refused approve: [allowed-tools]" in page
    assert "&lt;i&gt;discount&lt;/i&gt; is wrong" in page
    assert 'data-say="yes"' in page
