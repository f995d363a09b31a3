"""Passwords and tokens in a URL are kept in the environment, and the URL holds only a variable's name."""

import os
import re
import secrets
from collections.abc import Mapping
from typing import Any

from dkt.errors import BadInput

# Only these, so that whoever can start a flow cannot have it send any other variable to a server of theirs.
VARIABLE = re.compile(r"\$\{(DKT_SECRET_\w+)\}")
AFTER_SCHEME = re.compile(
    r"""(?: (?P<user> [^/?]* ) @ )?
        (?P<place> (?: [^/?:@]* | \[[\w:]+\] ) (?: :\d+ )? (?: /[^?]* )? )  # host, port and path
        (?: \? (?P<query> .* ) )?""",
    re.VERBOSE,
)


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
    if not (parts := AFTER_SCHEME.fullmatch(rest)):  # as when a password holds a slash, so any part may be secret
        return scheme + _as_variable(rest) + checksum
    user = f"{_as_variable(parts['user'])}@" if parts["user"] else ""
    query = f"?{_as_variable(parts['query'])}" if parts["query"] else ""
    return scheme + user + parts["place"] + query + checksum


def reveal(url: str) -> str:
    for name in VARIABLE.findall(url):
        if name not in os.environ:
            raise BadInput(f"The source's address needs the variable {name}. Set it, or give the whole address again.")
    return VARIABLE.sub(lambda variable: os.environ[variable[1]], url)


def _as_variable(text: str) -> str:
    if VARIABLE.search(text):
        return text
    # Random: a digest would let a password be guessed, and a counter could come to mean another server's password.
    name = f"DKT_SECRET_{secrets.token_hex(4).upper()}"
    os.environ[name] = text
    return f"${{{name}}}"
