"""Reads as much of a Rust crate as it takes to follow its paths: modules, item names and imports.

What is under `#[cfg(test)]` is left out. A `#[test]` function that stands among a file's other items shares
their imports, and is read like them. Every other `cfg` counts as true, and macros are not expanded.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

TOKEN = re.compile(
    r"""
      //[^\n]*                         # a line comment
    | /\*                              # the start of a block comment
    | [bc]?r(\#*)".*?"\1               # a raw string
    | [bc]?"(?:\\.|[^"\\])*"           # a string
    | b?'(?:\\.[^']*|[^'\\])'          # a character
    | '\w+                             # a lifetime
    | (?:r\#)?\w+ | :: | \.\. | \S
    """,
    re.VERBOSE | re.DOTALL,
)
COMMENT_MARK = re.compile(r"/\*|\*/")
TEST_ATTRIBUTE = re.compile(r"cfg\(test\)|cfg\(all\(([^(]*,)?test[,)].*")
CLOSING = {"(": ")", "[": "]", "{": "}"}
DEFINING_KEYWORDS = ("const", "enum", "fn", "static", "struct", "trait", "type", "union")


@dataclass
class Group:
    """The tokens between a pair of brackets."""

    bracket: str
    tokens: list["Token"]


Token = str | Group
RustPath = tuple[str, ...]


@dataclass
class Import:
    """One leaf of a `use` declaration. The name of a glob is `*`."""

    name: str
    path: RustPath
    is_reexport: bool


@dataclass(eq=False)
class Module:
    """A module, in a file of its own or inline. An import inside a function counts for the whole module."""

    file: Path
    parent: "Module | None"
    children: dict[str, "Module"] = field(default_factory=dict)
    items: set[str] = field(default_factory=set)
    macros: set[str] = field(default_factory=set)
    imports: list[Import] = field(default_factory=list)
    # Every path and lone name in the code, outside `use` declarations.
    mentions: set[RustPath] = field(default_factory=set)
    macro_calls: set[str] = field(default_factory=set)

    def with_descendants(self) -> Iterator["Module"]:
        yield self
        for child in self.children.values():
            yield from child.with_descendants()


def read_crate(root_file: Path) -> Module:
    """Reads the crate whose `lib.rs` or `main.rs` is `root_file`."""
    root = Module(root_file, parent=None)
    scan(tokenize(root_file.read_text()), root, root_file.parent, is_top_level=True)
    return root


def tokenize(source: str) -> list[Token]:
    open_groups = [Group("", [])]
    position = 0
    while match := TOKEN.search(source, position):
        token = match.group()
        position = match.end()
        if token == "/*":
            position = end_of_comment(source, position)
        elif token in CLOSING:
            group = Group(token, [])
            open_groups[-1].tokens.append(group)
            open_groups.append(group)
        elif token in CLOSING.values():
            open_groups.pop()
        elif not token.startswith("//"):
            open_groups[-1].tokens.append(token)
    return open_groups[0].tokens


def end_of_comment(source: str, position: int) -> int:
    """Where the block comment that is open at `position` ends. Such comments nest."""
    depth = 1
    for mark in COMMENT_MARK.finditer(source, position):
        depth += 1 if mark.group() == "/*" else -1
        if depth == 0:
            return mark.end()
    raise ValueError("a block comment is never closed")


def text(token: Token) -> str:
    """The token without its white space."""
    if isinstance(token, str):
        return token
    return token.bracket + "".join(map(text, token.tokens)) + CLOSING[token.bracket]


def is_name(token: Token) -> bool:
    return isinstance(token, str) and token.removeprefix("r#").isidentifier()


class Cursor:
    """A place in a list of tokens. Past either end, every token is the empty string."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.position = 0

    def peek(self, offset: int = 0) -> Token:
        index = self.position + offset
        return self.tokens[index] if 0 <= index < len(self.tokens) else ""

    def take(self) -> Token:
        self.position += 1
        return self.peek(-1)

    def take_if(self, expected: str) -> bool:
        if self.peek() != expected:
            return False
        self.take()
        return True

    def take_attributes(self) -> list[Group]:
        attributes = []
        while self.peek() == "#" and isinstance(group := self.peek(1), Group):
            attributes.append(group)
            self.position += 2
        return attributes

    def take_visibility(self) -> bool:
        if not self.take_if("pub"):
            return False
        scope = self.peek()
        if isinstance(scope, Group) and scope.tokens[:1] in (["crate"], ["super"], ["self"], ["in"]):
            self.take()
        return True

    def take_path(self) -> RustPath:
        segments = [text(self.take())]
        while self.peek() == "::" and is_name(self.peek(1)):
            self.take()
            segments.append(text(self.take()))
        return tuple(segments)

    def skip_item(self) -> None:
        """Skips one item, statement, field or variant."""
        # A comma ends a field or a variant, but in an item it only separates generic parameters.
        is_item = self.peek() in (*DEFINING_KEYWORDS, "async", "impl", "let")
        while token := self.take():
            if token == ";" or (token == "," and not is_item):
                return
            if isinstance(token, Group) and token.bracket == "{":
                return


def scan(tokens: list[Token], module: Module, folder: Path, is_top_level: bool) -> None:
    """Notes in `module` what the tokens define, import and mention. `folder` has the files of its children."""
    cursor = Cursor(tokens)
    while cursor.peek():
        attribute_groups = cursor.take_attributes()
        attributes = [text(group)[1:-1] for group in attribute_groups]
        is_public = cursor.take_visibility()
        if any(TEST_ATTRIBUTE.fullmatch(attribute) for attribute in attributes):
            cursor.skip_item()
            continue
        for attribute in attribute_groups:
            scan(attribute.tokens, module, folder, is_top_level=False)

        token = cursor.peek()
        if isinstance(token, Group):
            cursor.take()
            scan(token.tokens, module, folder, is_top_level=False)
        elif token == "use" and cursor.peek(1) != "<":
            cursor.take()
            module.imports.extend(read_use_tree(cursor, (), is_public))
        elif token == "mod" and is_name(cursor.peek(1)):
            cursor.take()
            read_child(cursor, module, folder, attributes)
        elif token == "macro_rules":
            module.macros.add(text(cursor.peek(2)))
            cursor.position += 3
        elif token in DEFINING_KEYWORDS and is_name(cursor.peek(1)):
            cursor.take()
            # In `const fn`, the next word is one more keyword. In `*const T`, it is a type.
            if cursor.peek() != "fn" and cursor.peek(-2) != "*":
                name = text(cursor.take())
                if is_top_level:
                    module.items.add(name)
        elif is_name(token):
            read_mention(cursor, module)
        else:
            cursor.take()


def read_mention(cursor: Cursor, module: Module) -> None:
    is_member = cursor.peek(-1) in (".", "::")
    path = cursor.take_path()
    is_field_or_parameter = len(path) == 1 and cursor.peek() == ":"
    if is_member or is_field_or_parameter:
        return
    module.mentions.add(path)
    if len(path) == 1 and cursor.peek() == "!" and isinstance(cursor.peek(1), Group):
        module.macro_calls.add(path[0])


def read_use_tree(cursor: Cursor, prefix: RustPath, is_reexport: bool) -> list[Import]:
    path = prefix
    if cursor.take_if("::"):
        # No module has this name, so the path is taken for another crate's.
        path += ("::",)
    if is_name(cursor.peek()):
        path += cursor.take_path()
        cursor.take_if("::")
    if cursor.take_if("*"):
        return [Import("*", path, is_reexport)]
    if isinstance(group := cursor.peek(), Group):
        cursor.take()
        branches = Cursor(group.tokens)
        imports = []
        while branches.peek():
            imports += read_use_tree(branches, path, is_reexport)
            if not branches.take_if(","):
                break
        return imports
    if path[-1] == "self":
        path = path[:-1]
    name = text(cursor.take()) if cursor.take_if("as") else path[-1]
    return [Import(name, path, is_reexport)]


def read_child(cursor: Cursor, parent: Module, folder: Path, attributes: list[str]) -> None:
    """Reads the module whose name is the next token."""
    name = text(cursor.take())
    body = cursor.take()
    child_folder = folder / name.removeprefix("r#")
    if isinstance(body, Group):
        file = parent.file
        tokens = body.tokens
    else:
        file = child_folder.with_suffix(".rs")
        if not file.exists():
            file = child_folder / "mod.rs"
        for attribute in attributes:
            if attribute.startswith("path="):
                file = (parent.file.parent / attribute.removeprefix("path=").strip('"')).resolve()
                child_folder = file.parent
        tokens = tokenize(file.read_text())
    child = Module(file, parent)
    parent.children[name] = child
    scan(tokens, child, child_folder, is_top_level=True)
