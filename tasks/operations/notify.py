"""Sending a message through one of Prefect's notification blocks.

A target is a webhook's address, an Apprise URL such as mailto://..., or a saved block as TYPE/NAME.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import SecretStr

from dkt.errors import BadInput
from dkt.ingest.credentials import VARIABLE, as_variable, reveal

if TYPE_CHECKING:
    from prefect.blocks.abstract import NotificationBlock

SAVED_BLOCK = re.compile(r"[a-z0-9-]+/[a-z0-9-]+")
WEBHOOK = ("http://", "https://")


def concealed(targets: str | Sequence[str]) -> list[str]:
    """All of each address but its scheme is a secret, as some services put their token in the path or the host."""
    parts = [target.partition("://") for target in listed(targets)]
    return [start + mark + (rest and as_variable(rest)) for start, mark, rest in parts]


def listed(targets: str | Sequence[str] | None) -> list[str]:
    return [target for target in ([targets] if isinstance(targets, str) else targets or []) if target]


def check(target: str) -> None:
    """Refuse a target as it was typed, if nothing could ever be sent to it."""
    from apprise import Apprise

    if not (SAVED_BLOCK.fullmatch(target) or VARIABLE.search(target) or target.startswith(WEBHOOK) or Apprise(target)):
        raise BadInput(
            "--notify takes a webhook's https:// address, an Apprise URL such as "
            "mailto://mail.example?from=dkt@school.example&to=you@school.example, or a Prefect block as TYPE/NAME."
        )


def send(target: str, subject: str, body: str) -> None:
    """Raises if the message was not taken. The error may quote the address, and so its secret."""
    block = block_for(target)
    with block.raise_on_failure():
        block.notify(body, subject)  # type: ignore[unused-coroutine]


def block_for(target: str) -> "NotificationBlock":
    from prefect.blocks.abstract import NotificationBlock
    from prefect.blocks.core import Block
    from prefect.blocks.notifications import AppriseNotificationBlock, CustomWebhookNotificationBlock

    from tasks.operations import secret_blocks

    secret_blocks.load({"notify": target})
    address = reveal(target)
    if address.startswith(WEBHOOK):
        message = {"text": "{{subject}}\n\n{{body}}"}  # as Slack, Mattermost and Google Chat take it
        return CustomWebhookNotificationBlock(name="dkt", url=address, json_data=message, headers=None, cookies=None)
    if "://" in address:
        if address.startswith("mailto"):  # Apprise would send the text as HTML
            address += f"{'&' if '?' in address else '?'}format=text"
        return AppriseNotificationBlock(url=SecretStr(address), notify_type="warning")
    try:
        block = Block.load(address)
    except ValueError:
        block = None
    if not isinstance(block, NotificationBlock):
        raise BadInput(f"Prefect has no notification block {target}. `prefect block ls` lists the blocks that it has.")
    return block
