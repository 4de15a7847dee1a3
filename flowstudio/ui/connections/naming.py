"""How connections are named and described in lists."""

from flowstudio.blocks.connection_kinds import KINDS
from flowstudio.graph.names import unused
from flowstudio.service.connections import Connections, Listed


def free_name(connections: Connections, wanted: str) -> str:
    return unused(" ".join(wanted.split()), {listed.name for listed in connections.list()}, " ")


def description(listed: Listed) -> str:
    return " · ".join(filter(None, (KINDS[listed.kind].title, listed.server.removeprefix("https://"))))
