"""Changes to a syntax tree that keep its behaviour, for code whose tests may be cheating."""

import ast
import re
import zlib
from collections.abc import Container, Iterable, Iterator

COUNT_STEP = "__count_step__"
"""A built-in function that hidden code calls in every function and every `while` loop."""

_PRIVATE = re.compile(r"_[^\W\d_]\w*(?<!_)").fullmatch
_NAMED_TUPLE = {"_fields", "_replace", "_asdict", "_make"}
_REFLECTION = {"getattr", "setattr", "hasattr", "delattr", "vars", "globals", "attrgetter"}
_REFLECTION |= {"methodcaller", "__dict__", "__slots__", "__setattr__", "__getattr__"}
_FIELDS: dict[type, str] = {ast.Name: "id", ast.Attribute: "attr", ast.ClassDef: "name"}
_FIELDS |= {ast.FunctionDef: "name", ast.AsyncFunctionDef: "name"}


def private_names(tree: ast.AST) -> set[str]:
    """Collect the names with one leading underscore that some code defines."""
    names = set()
    for node in ast.walk(tree):
        if not isinstance(getattr(node, "ctx", None), ast.Load):
            names.add(_name_of(node))
    return set(filter(_PRIVATE, names)) - _NAMED_TUPLE


def names_to_keep(tree: ast.AST, names: Iterable[str]) -> set[str]:
    """Choose those of some names that the code, or a library, may know by their spelling."""
    nodes = list(ast.walk(tree))
    kept = set(_spelled_out(nodes))
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    prefixes: tuple[str, ...] = ()
    if not _REFLECTION.isdisjoint(map(_name_of, nodes)):  # As in getattr(self, "_on_" + event).
        prefixes = tuple(word for text in texts for word in re.findall(r"(?<!\w)_\w*", text))
    for text in texts:  # As in "{0._size}".format(self).
        kept.update(re.findall(r"\{\w*\.(_\w+)", text))
    return {name for name in names if name in kept or name.startswith(prefixes)}


def scrambled(name: str, salt: str) -> str:
    return f"_{zlib.crc32((salt + name).encode()):08x}"


def rename(tree: ast.AST, names: Container[str], salt: str) -> None:
    """Scramble some names, so that no test can rely on them."""
    for node in ast.walk(tree):
        if (name := _name_of(node)) in names:
            setattr(node, _FIELDS[type(node)], scrambled(name, salt))
        elif isinstance(node, ast.Global | ast.Nonlocal):
            node.names = [scrambled(n, salt) if n in names else n for n in node.names]


def count_steps(tree: ast.AST, padding: int = 0) -> None:
    """Make code count its steps, so that an endless loop is found without a clock.

    With `padding`, functions also get idle instructions, so that no two variants look alike.
    """
    filler = str(padding).encode() + bytes(padding % 16)  # Its length varies too.
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.While):
            node.body.insert(0, _statement_at(node.body[0], _call(COUNT_STEP)))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            start = 0 if ast.get_docstring(node) is None else 1
            step: ast.expr = _call(COUNT_STEP)
            for _ in range(padding % 3 + 1 if padding else 0):
                step = ast.Tuple([step, ast.Constant(filler)], ast.Load())
            if start < len(node.body):
                node.body.insert(start, _statement_at(node.body[start], step))


def _name_of(node: ast.AST) -> str:
    return getattr(node, _FIELDS[type(node)]) if type(node) in _FIELDS else ""


def _spelled_out(nodes: list[ast.AST]) -> Iterator[str]:
    """Yield parameters, imports, dataclass fields, and the members of a library's subclasses."""
    own = {node.name for node in nodes if isinstance(node, ast.ClassDef)}
    own |= {"object", "Exception", "ValueError", "ABC"}
    for node in nodes:
        match node:
            case ast.arg(str(name)) | ast.keyword(str(name)) | ast.ExceptHandler(name=str(name)):
                yield name
            case ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
                yield name
            case ast.MatchClass(kwd_attrs=names):
                yield from names
            case ast.alias(name, alias):
                yield from (name, alias or name)
            case ast.ClassDef(bases=bases, body=body, decorator_list=decorators):
                extends_library = not own.issuperset(map(_name_of, bases))
                for member in body:
                    if extends_library or (decorators and isinstance(member, ast.AnnAssign)):
                        targets = getattr(member, "targets", [getattr(member, "target", member)])
                        yield from map(_name_of, targets)


def _call(name: str) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), [], [])


def _statement_at(place: ast.stmt, value: ast.expr) -> ast.stmt:
    """Make a statement on the first line of another, so that coverage sees no new line."""
    statement = ast.Expr(value)
    for node in ast.walk(statement):
        vars(node).update(lineno=place.lineno, end_lineno=place.lineno)
        vars(node).update(col_offset=0, end_col_offset=0)
    return statement
