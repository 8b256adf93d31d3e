"""Where a Jira site takes the user's token. Cloud's scoped tokens work only at Atlassian's gateway."""

import re
from contextlib import closing
from dataclasses import replace

from ...agents.jira.values import table, words
from ...policies.errors import BadInput
from . import sites
from .http import Api, Refused
from .sites import Site


def connect(site: Site) -> Site:
    """The site under the address that people use, and with the API that takes the token."""
    named = sites.named_jira()
    if sites.is_gateway(site.url):
        return _behind(site.url, named)
    gateway = _gateway_of(site)
    if gateway is None:
        return site
    site = replace(site, cloud=True)
    if named and named.url == gateway:
        # Any server can claim a cloud id, so Atlassian is asked whose it is.
        is_its_site = site.url in _addresses(named)
        return replace(site, gateway=gateway) if is_its_site else site
    if site.token and not _takes_token(site):
        return replace(site, gateway=gateway)
    return site


def _behind(gateway: str, named: Site | None) -> Site:
    if named and not sites.is_gateway(named.url) and _gateway_of(named) == gateway:
        return connect(named)
    return Site("jira", _addresses(Site("jira", gateway))[0], cloud=True, gateway=gateway)


def _gateway_of(site: Site) -> str | None:
    """A Cloud site tells anyone its id, also under a domain of its own. Data Center has no such page."""
    if site.url != sites.origin(site.url):
        return None
    with closing(Api(site, "its cloud id", root=site.url, anonymous=True)) as api:
        try:
            cloud_id = words(table(api.get("/_edge/tenant_info")).get("cloudId"))
        except BadInput:
            return None
    return f"{sites.GATEWAY}/{cloud_id}" if re.fullmatch(r"[\w-]+", cloud_id) else None


def _addresses(gateway: Site) -> list[str]:
    """Those of the site behind it: the one at Atlassian, and any domain of its own."""
    with closing(Api(gateway, "the site's address")) as api:
        about = table(api.get("/serverInfo"))
    origins = [sites.origin(words(about.get(key))) for key in ("baseUrl", "displayUrl")]
    if found := [url for url in origins if url.startswith(("https://", "http://"))]:
        return found
    raise BadInput(f"{gateway.url} does not say which site it serves.", "Set JIRA_URL to the site's own address.")


def _takes_token(site: Site) -> bool:
    """Most pages treat a token that they do not know as no token, and this one refuses it."""
    with closing(Api(site, "the token's user")) as api:
        try:
            api.get("/myself")
        except Refused as refusal:
            if refusal.status in (401, 403):
                return False
            raise
    return True
