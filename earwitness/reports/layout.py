"""Tables and paragraphs of plain text."""

from collections.abc import Iterable, Iterator, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """Aligned columns: the first `left` to the left, the others to the right."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def padded(row: list[str]) -> Iterator[str]:
        return (cell.ljust(widths[i]) if i < left else cell.rjust(widths[i]) for i, cell in enumerate(row))

    return "\n".join("  ".join(padded(row)).rstrip() for row in cells)


def paragraph(*sentences: str) -> str:
    import textwrap

    return textwrap.fill(" ".join(filter(None, sentences)), 100, break_on_hyphens=False)
