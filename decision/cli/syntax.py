"""The grammar of ``--loss``. Text becomes a tree here, and Python's own parser never sees it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NoReturn

import pandas as pd

from posteriors import InputError

LONGEST = 2000
DEEPEST = 100

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>[^\W\d](?:[\w.]|:[0-9])*(?:\[(?:[^\[\]]|\[[^\[\]]*\])*\])?)
      | `(?P<variable>[^`]+)`
      | ["'](?P<text>[^"']*)["']
      | (?P<sign>\*\*|[<>=!]=|[-+*/^<>=(),])""",
    re.VERBOSE,
)
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_BINDING = dict.fromkeys(_COMPARISONS, 1) | {"+": 2, "-": 2, "*": 3, "/": 3, "^": 5}
_UNARY = 4


@dataclass(frozen=True)
class Node:
    """A number, name, quoted variable or text; or an operator, call or keyword with its parts.

    A name that proves to be a column of known `values` becomes a node of the kind "column".
    """

    kind: str
    text: str
    parts: tuple[Node, ...] = ()
    depth: int = 1
    values: pd.Series | None = field(default=None, compare=False)

    def walk(self) -> Iterator[Node]:
        """This node and all below it."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def __str__(self) -> str:
        """The expression as it was understood."""
        if self.kind == "call":
            return f"{self.text}({', '.join(map(str, self.parts))})"
        if self.kind != "operator":
            return f"`{self.text}`" if self.kind == "variable" else self.text
        binding = self._binding
        if self.text == "negative":
            return f"-{self.parts[0]._within(binding)}"
        left = self.parts[0]._within(binding + (self.text in ("^", *_COMPARISONS)))
        gap = " " * (binding < _BINDING["*"])
        return f"{left}{gap}{self.text}{gap}{self.parts[1]._within(binding + 1)}"

    @property
    def _binding(self) -> int:
        return _BINDING.get(self.text, _UNARY)

    def _within(self, binding: int) -> str:
        return f"({self})" if self.kind == "operator" and self._binding < binding else str(self)


def parse(source: str) -> Node:
    """Read an expression.

    >>> [node.text for node in parse("-beta[2] * a^2").walk()]
    ['*', 'negative', 'beta[2]', '^', 'a', '2']
    """
    if len(source) > LONGEST:
        raise InputError(
            f"the expression has {len(source):,} characters, above the limit of {LONGEST:,}; "
            "write the loss as a Python function"
        )
    parser = _Parser(source)
    tree = parser.expression(0, 1)
    if parser.kind != "end":
        parser.refuse("an operator such as *")
    return tree


class _Parser:
    """Precedence climbing, with one token of lookahead in `kind` and `text`."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.kind = self.text = ""
        self.start = self.end = 0
        self.advance()

    def advance(self) -> str:
        """Move to the next token, and give the text of the one just passed."""
        passed = self.text
        self.start = len(self.source) - len(self.source[self.end :].lstrip())
        token = _TOKEN.match(self.source, self.start)
        if token and token.lastgroup:
            self.kind, self.text, self.end = token.lastgroup, token[token.lastgroup], token.end()
            self.text = "^" if token[0] == "**" else self.text
        else:
            self.kind, self.text = "end" if self.start == len(self.source) else "unknown", ""
        return passed

    def accept(self, sign: str) -> bool:
        found = (self.kind, self.text) == ("sign", sign)
        if found:
            self.advance()
        return found

    def refuse(self, expected: str) -> NoReturn:
        rest = self.source[self.start :]
        where = f"at character {self.start + 1} ({rest[:12]!r})" if rest else "at the end"
        raise InputError(f"cannot read the expression {where}: expected {expected}")

    def expression(self, weaker: int, level: int) -> Node:
        """Everything that binds more tightly than `weaker`."""
        _require_shallow(level)
        left, compared = self.operand(level), False
        while self.kind == "sign" and (binding := _BINDING.get(self.text, 0)) > weaker:
            if compared and self.text in _COMPARISONS:
                self.refuse("one comparison at a time, as in (0 < w) * (w < a)")
            sign = self.advance()
            compared = sign in _COMPARISONS
            right = self.expression(_UNARY if sign == "^" else binding, level + 1)
            left = _branch("operator", sign, left, right)
        return left

    def operand(self, level: int) -> Node:
        if self.accept("-"):
            return _branch("operator", "negative", self.expression(_UNARY, level + 1))
        if self.accept("+"):
            return self.expression(_UNARY, level + 1)
        if self.accept("("):
            inner = self.expression(0, level + 1)
            if not self.accept(")"):
                self.refuse("an operator or )")
            return inner
        if self.kind not in ("number", "name", "variable", "text"):
            self.refuse("a number, a name or (")
        node = Node(self.kind, self.advance())
        if node.kind == "name" and self.accept("("):
            return _branch("call", node.text, *self.arguments(level + 1))
        return node

    def arguments(self, level: int) -> list[Node]:
        found: list[Node] = []
        while not self.accept(")"):
            if found and not self.accept(","):
                self.refuse("an operator, a comma or )")
            node = self.expression(0, level)
            if node.kind == "name" and self.accept("="):
                node = _branch("keyword", node.text, self.expression(0, level))
            found.append(node)
        return found


def _branch(kind: str, text: str, *parts: Node) -> Node:
    depth = 1 + max((part.depth for part in parts), default=0)
    _require_shallow(depth)
    return Node(kind, text, parts, depth)


def _require_shallow(depth: int) -> None:
    if depth > DEEPEST:
        raise InputError(
            f"the expression has more than {DEEPEST} operations or brackets inside one another; "
            "simplify it, or write the loss as a Python function"
        )
