"""Jira Cloud's tokens, with and without scopes, against stand-ins for a site and for Atlassian's gateway."""

import pytest
from fake_tracker import CLOUD_ID, SCOPED, TOKEN, FakeJiraCloud, forget_tokens

from redfirst.orchestrator import BadInput
from redfirst.orchestrator.runs.inputs import read_issue
from redfirst.orchestrator.trackers import sites
from redfirst.orchestrator.trackers.labelled import labelled


@pytest.fixture
def cloud(monkeypatch):
    forget_tokens(monkeypatch)
    with FakeJiraCloud() as site, FakeJiraCloud(behind=site) as gateway:
        monkeypatch.setattr(sites, "GATEWAY", f"{gateway.url}/ex/jira", raising=False)
        monkeypatch.setenv("JIRA_EMAIL", "dev@example.org")
        site.log_in(monkeypatch, SCOPED)
        yield site, gateway


def tokens(server):
    return {given for _, _, given in server.seen if given}


@pytest.mark.parametrize("email", ["dev@example.org", ""])
@pytest.mark.parametrize("named", ["{site}", "{gateway}", "{gateway}/rest/api/3/"])
def test_a_scoped_token_reads_an_issue_however_it_is_given_and_the_link_is_the_sites(cloud, monkeypatch, named, email):
    site, gateway = cloud
    monkeypatch.setenv("JIRA_URL", named.format(site=site.url, gateway=gateway.url + gateway.root))
    monkeypatch.setenv("JIRA_EMAIL", email)
    for given in (site.issue_url, "SHOP-7", f"{gateway.url}{gateway.root}/rest/api/3/issue/SHOP-7"):
        issue = read_issue(given)
        assert issue.url == site.issue_url and issue.text.endswith("three\n")
    assert labelled("", "bug", f"{site.url}/browse/SHOP") == [site.issue_url]
    assert named == "{site}" or not tokens(site)


def test_a_token_without_scopes_stays_with_the_site(cloud, monkeypatch):
    site, gateway = cloud
    site.log_in(monkeypatch, TOKEN)
    assert read_issue(site.issue_url).title == "It breaks"
    assert labelled("", "bug", f"{site.url}/browse/SHOP") == [site.issue_url]
    assert gateway.seen == []


def test_a_wrong_token_or_project_is_not_taken_for_a_label_that_nothing_has(cloud, monkeypatch):
    site, _ = cloud
    with pytest.raises(BadInput, match="404 for the issues of SOHP"):
        labelled("", "bug", f"{site.url}/browse/SOHP")
    site.log_in(monkeypatch, "expired")
    with pytest.raises(BadInput, match=r"wrong or has expired.*read:jira-work"):
        labelled("", "bug", f"{site.url}/browse/SHOP")


@pytest.mark.parametrize("at_gateway", [False, True])
def test_the_token_serves_no_other_site_even_one_that_claims_the_same_id(cloud, monkeypatch, at_gateway):
    _, gateway = cloud
    if at_gateway:
        monkeypatch.setenv("JIRA_URL", gateway.url + gateway.root)
    with FakeJiraCloud() as other:
        for url in (other.issue_url, f"{gateway.url}/ex/jira/{CLOUD_ID[::-1]}/browse/SHOP-7"):
            with pytest.raises(BadInput, match="private"):
                read_issue(url)
    assert not tokens(other)
    assert {path for _, path, given in gateway.seen if given} <= {f"{gateway.root}/rest/api/3/serverInfo"}


def test_a_file_that_is_named_like_a_key_is_read_as_a_file(cloud, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "SHOP-7").write_text("# Mine\n")
    assert read_issue("SHOP-7").title == "Mine"
