"""The service's commands over HTTP. GET only reads; POST needs the token."""

from __future__ import annotations

import msgspec
from tornado.web import HTTPError

from awb.service.commands import Json
from awb.service.web.handler import Handler, in_thread
from firmware_bridge.errors import InputError


class Api(Handler):
    async def get(self, name: str) -> None:
        if name not in self.commands.readings:
            raise HTTPError(405 if name in self.commands.changes else 404)
        self.send_json(self.commands.readings[name](self.is_authorised))

    async def post(self, name: str) -> None:
        if name not in self.commands.changes:
            raise HTTPError(405 if name in self.commands.readings else 404)
        try:
            values = msgspec.json.decode(self.body or b"{}", type=Json)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the request is not a JSON object ({error}): see docs/web.md") from None
        self.send_json(await in_thread(self.commands.changes[name], values))
