"""Passwords and tokens in a URL are kept in the environment, and the URL holds only a variable's name."""

import os
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import unquote

from dkt.errors import BadInput

# Only these, so that whoever can start a flow cannot have it send any other variable to a server of theirs.
VARIABLE = re.compile(r"\$\{(DKT_SECRET_\w+)\}")
AFTER_SCHEME = re.compile(
    r"""(?: (?P<user> [^/?]* ) @ )?
        (?P<place> (?: [^/?:@]* | \[[\w:]+\] ) (?: :\d+ )? (?: /[^?]* )? )  # host, port and path
        (?: \? (?P<query> .* ) )?""",
    re.VERBOSE,
)
# A colon, then a slash or a question mark, then an @: in `ada:12/34@db` and `ada:p@ss/w@db`, the host may be `db`.
IN_DOUBT = re.compile(r"[^/?:]*:(?!\$\{)[^/?]*[/?].*@", re.DOTALL)


@dataclass(frozen=True)
class Address:
    """A URL's parts, with its secrets revealed."""

    scheme: str
    place: str  # host, port and path
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)
    options: dict[str, str] = field(repr=False)

    @classmethod
    def of(cls, source: str) -> Self:
        """The parts are found before their variables are filled in, so a password may hold any character."""
        scheme, _, rest = source.partition("://")
        rest = reveal(rest) if VARIABLE.fullmatch(rest) else rest
        if parts := _parts(rest):
            login, place, query = parts.groups("")
        elif rest.count("@") == 1 and not AFTER_SCHEME.fullmatch(rest):
            login, _, rest = rest.partition("@")
            place, _, query = rest.partition("?")
        else:  # a guess could send the password to another host
            raise BadInput(
                "The source's address is malformed, or does not show where its password ends. Put the password in a "
                "variable, as in postgresql://USER:${DKT_SECRET_LMS}@HOST/DATABASE, and write any other @ as %40."
            )
        user, _, password = reveal(login).partition(":")
        pairs = [pair.partition("=") for pair in (reveal(query) if VARIABLE.fullmatch(query) else query).split("&")]
        options = {name: unquote(reveal(value)) for name, _, value in pairs if name}
        return cls(scheme.lower(), unquote(reveal(place)), unquote(user) or None, unquote(password) or None, options)


def shown(source: str) -> str:
    """The source without its user, password or query. It is the same however the source was concealed."""
    scheme, is_url, rest = source.partition("://")
    if not is_url:
        return source
    parts = _parts(rest)
    return f"{scheme}://{parts['place'] if parts and not VARIABLE.fullmatch(rest) else '...'}"


def conceal_sources(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a command, or the parameters of a flow, with each source concealed."""
    concealed = dict(options)
    for name in "source", "folder":
        if given := options.get(name):
            concealed[name] = conceal(given) if isinstance(given, str) else [conceal(one) for one in given]
    return concealed


def conceal(source: str) -> str:
    """The source in a form that can be stored and logged. This process and its children can `reveal` it."""
    if not (url := re.fullmatch(r"([\w+.-]+://)(.*?)(#sha256=\w+)?", source, re.DOTALL)):
        return source
    scheme, rest, checksum = url.groups("")
    if not (parts := _parts(rest)):
        return scheme + as_variable(rest) + checksum
    user = f"{as_variable(parts['user'])}@" if parts["user"] else ""
    query = f"?{as_variable(parts['query'])}" if parts["query"] else ""
    return scheme + user + parts["place"] + query + checksum


def reveal(url: str) -> str:
    for name in VARIABLE.findall(url):
        if name not in os.environ:
            raise BadInput(
                f"The source's address needs the variable {name}. Set it, save it as the Prefect Secret block "
                f"{block_name(name)}, or give the whole address again."
            )
    return VARIABLE.sub(lambda variable: os.environ[variable[1]], url)


def block_name(variable: str) -> str:
    return variable.lower().replace("_", "-")


def _parts(after_scheme: str) -> re.Match[str] | None:
    """None if any part may be secret, as when a password holds a slash."""
    return None if IN_DOUBT.match(after_scheme) else AFTER_SCHEME.fullmatch(after_scheme)


def as_variable(text: str) -> str:
    if VARIABLE.search(text):
        return text
    # Random: a digest would let a password be guessed, and a counter could come to mean another server's password.
    name = f"DKT_SECRET_{secrets.token_hex(4).upper()}"
    os.environ[name] = text
    return f"${{{name}}}"
