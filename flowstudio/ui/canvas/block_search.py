"""Ranks the catalog's blocks against what someone typed."""

from flowstudio.graph.catalog import CATALOG, Block


def search_blocks(text: str) -> list[Block]:
    """Blocks that match every word, best first. No words give the whole catalog, in its own order."""
    words = text.casefold().split()
    if not words:
        return list(CATALOG)
    phrase = " ".join(words)
    ranked = []
    for block in CATALOG:
        scores = [_score(block, word) for word in words]
        if all(scores):
            named = phrase in (block.title.casefold(), block.type)
            begins = block.title.casefold().startswith(f"{phrase} ")
            ranked.append((named, begins, phrase in block.keywords, sum(scores), block))
    ranked.sort(key=lambda entry: entry[:4], reverse=True)
    return [entry[4] for entry in ranked]


def _score(block: Block, word: str) -> int:
    def starts_a_word(text: str) -> bool:
        return f" {word}" in f" {text.casefold()}"

    title = block.title.casefold()
    if title.startswith(word):
        return 6
    if starts_a_word(title):
        return 5
    if block.type.startswith(word) or starts_a_word(" ".join((*block.keywords, *block.type.split(".")))):
        return 4
    if word in title:
        return 3
    if starts_a_word(block.family):
        return 2
    return 1 if starts_a_word(block.description) else 0
