"""The block catalog: one declaration a node type, from which palette, forms, checks and docs derive."""

import builtins
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from flowstudio.graph.configs import NodeConfig

Access = Literal["files", "commands", "code", "network"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Block:
    type: str
    title: str
    family: str
    icon: str
    description: str
    config: builtins.type[NodeConfig]
    # Unmarked means journaled. A block wrongly marked pure would repeat its effect on every replay.
    pure: bool = False
    run: Callable[[Any, Any], Any] | None = None  # (config, context); control nodes have none
    summary: Callable[[Any], str] = lambda config: ""  # the card's second line
    check: Callable[[Any], Iterable[str]] = lambda config: ()  # errors in a config that parses
    outlets: tuple[str, ...] = ()  # besides the default and `error`; unwired, they end the path
    default_outlet: str = ""  # a caption for the default outlet, such as "else"
    starter: dict[str, Any] = field(default_factory=dict)  # the config of a freshly dropped node
    keywords: tuple[str, ...] = ()
    access: tuple[Access, ...] = ()  # listed before an imported flow first runs
    heavy: bool = False  # pure, but slow enough on large data to need a thread
    waits: bool = False  # exempt from the default timeout
    harmless: bool = False  # changes nothing outside the run, so a continuation repeats it unasked
    per_run: bool = False  # its effect belongs to one run, so a continuation does it again
    one_machine: bool = False  # cannot be deployed to a cluster


class Catalog:
    def __init__(self) -> None:
        self._blocks: dict[str, Block] = {}
        self._loaders: list[Callable[[], object]] = []
        # Without it, a thread that reads a graph while another is loading would find blocks missing.
        self._loading = threading.RLock()

    def register(self, block: Block) -> None:
        if block.type in self._blocks:
            raise ValueError(f"A block of type {block.type!r} is already registered.")
        self._blocks[block.type] = block

    def unregister(self, block_type: str) -> None:
        del self._blocks[block_type]

    def load_later(self, loader: Callable[[], object]) -> None:
        """`loader` registers more blocks, and is called only once one of them might be needed."""
        self._loaders.append(loader)

    def get(self, block_type: str) -> Block | None:
        if block_type not in self._blocks:
            self._load(until=block_type)
        return self._blocks.get(block_type)

    def __getitem__(self, block_type: str) -> Block:
        block = self.get(block_type)
        if block is None:
            raise KeyError(block_type)
        return block

    def __iter__(self) -> Iterator[Block]:
        self._load()
        return iter(list(self._blocks.values()))

    def _load(self, until: str | None = None) -> None:
        with self._loading:
            while self._loaders and until not in self._blocks:
                self._loaders.pop(0)()

    @property
    def pure_types(self) -> frozenset[str]:
        return frozenset(block.type for block in self if block.pure)

    @property
    def journaled_types(self) -> frozenset[str]:
        return frozenset(block.type for block in self if not block.pure)


CATALOG = Catalog()
