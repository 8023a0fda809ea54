"""Varying recorded calls, to find inputs that a suite has not tried.

A scenario here is a list of lines, as in `Step.code`. A variation may break what the module is
entitled to assume, so it can propose a test, but must never decide a mark.
"""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from bugkata.calls.steps import MADE, Step

Scenario = tuple[str, ...]

_MOST_LINES = 40
_MOST_CHARACTERS = 400
_LARGEST = 10**6
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_OBJECT = re.compile(rf"{_STRING}|(?<![\w.])(?:test(\d+)\.)?([^\W\d]\w*\d)\b")


def scenarios(recordings: Iterable[Sequence[Step]]) -> list[Scenario]:
    """Split recordings into runs of calls that share no object. The shortest come first.

    Give the calls made during collection and then those of every test, in order, because a test
    refers to an earlier one's objects by its number.
    """
    groups: dict[tuple[int, str], list[str]] = {}
    found: list[list[str]] = []
    for number, steps in enumerate(recordings):
        for step in steps:
            if step.code != "..." and len(step.code) <= _MOST_CHARACTERS:
                found += _place(step.code, number, groups)
    return sorted(dict.fromkeys(tuple(lines[:_MOST_LINES]) for lines in found if lines), key=len)


def _place(code: str, test: int, groups: dict[tuple[int, str], list[str]]) -> list[list[str]]:
    """Add a line to the group of the objects that it uses. Give the group, if it is a new one."""
    group: list[str] = []
    keys = [(test, made[1])] if (made := MADE.match(code)) else []
    for earlier, name in _OBJECT.findall(code):
        key = (test, f"{name}_{earlier}" if earlier else name)
        if earlier and key not in groups:
            history = groups.get((int(earlier), name), [])[:_MOST_LINES]
            groups[key] = _with_suffix(history, earlier)
        if key in groups:
            keys.append(key)
    used = list({id(groups[key]): groups[key] for key in keys if key in groups}.values())
    group = used[0] if used else group
    for other in used[1:]:
        group += other
        keys += [key for key, lines in groups.items() if lines is other]
        other.clear()
    group.append(_OBJECT.sub(lambda m: f"{m[2]}_{m[1]}" if m[1] else m[0], code))
    groups.update(dict.fromkeys(keys, group))
    return [group] if not used or "test" in code else []


def _with_suffix(lines: list[str], suffix: str) -> list[str]:
    names = {made[1]: f"{made[1]}_{suffix}" for line in lines if (made := MADE.match(line))}
    return [renamed(line, names) for line in lines]


class _Signature(NamedTuple):
    required: list[str]
    optional: dict[str, ast.expr]
    is_property: bool
    line: int = 0


class Varier:
    """Makes variations. The same source and scenarios always give the same ones."""

    def __init__(self, source: str, known: Sequence[Scenario]) -> None:
        self._random = Random(0)
        self._trees: dict[str, ast.stmt] = {}
        module = ast.parse(source)
        self._members: dict[str, dict[str, _Signature]] = {"": _signatures(module.body, False)}
        """The public functions under "", and the public methods of each class under its name."""
        for node in module.body:
            if isinstance(node, ast.ClassDef):
                self._members[node.name] = _signatures(node.body, True)
        self._values: dict[type, list[Any]] = defaultdict(list)
        self._arguments: dict[object, list[ast.expr]] = defaultdict(list)
        """What the suite has passed: by function and position or keyword, and all under None."""
        self._note_values(module)
        for line in list(dict.fromkeys(line for lines in known for line in lines))[:2000]:
            self._note_arguments(self._parse(line))

    def start_again(self) -> None:
        """Make what follows independent of what has been asked for so far."""
        self._random.seed(0)

    def first_calls(self, lines: range | None = None) -> Iterator[Scenario]:
        """Call the public function or method on some lines, or else each one, from nothing."""
        members = [(kind, *each) for kind, own in self._members.items() for each in own.items()]
        chosen = [each for each in members if lines and each[2].line in lines]
        for kind, name, signature in chosen or members:
            for _ in range(30 if chosen else 2):
                if not kind:
                    yield (self._call(name, name, signature),)
                    continue
                maker = self._members[kind].get("__init__", _Signature([], {}, False))
                made = f"{kind.lower()}1 = {self._call(kind, kind, maker)}"
                call = self._call(f"{kind.lower()}1.{name}", name, signature)
                yield (made,) if name == "__init__" else (made, call)

    def vary(self, lines: Scenario) -> Scenario:
        """Change one argument, or add, drop or repeat one call."""
        at, choice = self._random.randrange(len(lines)), self._random.random()
        if choice < 0.35 and (more := self._next_call(lines)):
            at = self._random.choice([at + 1, len(lines), len(lines)])
            return (*lines[:at], more, *lines[at:])
        if choice < 0.45 and at:
            return (*lines[:at], *[lines[at]] * self._random.choice([0, 2]), *lines[at + 1 :])
        tree = _parse(lines[at])
        nodes = [node for node in ast.walk(tree) if isinstance(node, _VARIED)]
        if nodes:
            self._change(self._random.choice(nodes))
        return (*lines[:at], ast.unparse(tree), *lines[at + 1 :])

    def retype(self, lines: Scenario) -> Scenario:
        """Give the last call an argument of any type, as a test of its input checks would."""
        call = getattr(tree := _parse(lines[-1]), "value", None)
        if isinstance(call, ast.Call) and call.args:
            call.args[self._random.randrange(len(call.args))] = self._argument("", None)
        return (*lines[:-1], ast.unparse(tree))

    def _parse(self, line: str) -> ast.stmt:
        if line not in self._trees:
            self._trees[line] = _parse(line)
        return self._trees[line]

    def _note_values(self, tree: ast.AST) -> None:
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and len(repr(node.value)) < 30:
                values = self._values[type(node.value)]
                values += [] if node.value in values else [node.value]

    def _note_arguments(self, tree: ast.stmt) -> None:
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            for slot, value in [*enumerate(call.args), *((k.arg, k.value) for k in call.keywords)]:
                self._arguments[_callee(call), slot].append(value)
                if not any(isinstance(n, ast.Name) and n.id[-1].isdigit() for n in ast.walk(value)):
                    self._arguments[None].append(value)

    def _argument(self, function: str, slot: object) -> ast.expr:
        usual = self._arguments[function, slot]
        if choices := usual or self._arguments[None] * (self._random.random() < 0.7):
            return copy.deepcopy(self._random.choice(choices))
        return ast.parse(self._random.choice(_ANYTHING), mode="eval").body

    def _call(self, text: str, name: str, signature: _Signature) -> str:
        values = [self._argument(name, slot) for slot in range(len(signature.required))]
        if signature.required[:1] == ["other"] and self._random.random() < 0.5:
            values[0] = ast.Name(text.partition(".")[0])
        return text if signature.is_property else f"{text}({', '.join(map(ast.unparse, values))})"

    def _next_call(self, lines: Scenario) -> str | None:
        """Write a call on one of a scenario's objects."""
        made = [tree for line in lines if isinstance(tree := self._parse(line), ast.Assign)]
        made = [tree for tree in made if isinstance(tree.targets[0], ast.Name)]
        if not made:
            return None
        tree = self._random.choice(made)
        kind = _callee(tree.value) if isinstance(tree.value, ast.Call) else ""
        classes = [kind] if kind and kind in self._members else list(self._members)[1:]
        methods = [
            each for c in classes for each in self._members[c].items() if each[0] != "__init__"
        ]
        if not methods:
            return None
        name, signature = self._random.choice(methods)
        return self._call(f"{ast.unparse(tree.targets[0])}.{name}", name, signature)

    def _change(self, node: ast.AST) -> None:
        if isinstance(node, ast.Constant):
            node.value = self._random.choice(self._neighbours(node.value))
        elif isinstance(node, ast.Call):
            self._change_call(node)
        elif isinstance(node, ast.Dict):
            keep = self._positions(len(node.keys))
            node.keys, node.values = [node.keys[n] for n in keep], [node.values[n] for n in keep]
        elif isinstance(node, ast.List | ast.Tuple | ast.Set):
            node.elts = [copy.deepcopy(node.elts[n]) for n in self._positions(len(node.elts))]

    def _positions(self, size: int) -> list[int]:
        every, at = list(range(size)), self._random.randrange(size or 1)
        dropped, doubled = every[:at] + every[at + 1 :], every[: at + 1] + every[at:]
        return self._random.choice([[], every[:1], every[::-1], dropped, doubled])

    def _change_call(self, call: ast.Call) -> None:
        name, choice = _callee(call), self._random.random()
        signatures = [self._members.get(name, {}).get("__init__")]
        signatures += [members.get(name) for members in self._members.values()]
        signature = next(filter(None, signatures), _Signature([], {}, False))
        passed = max(len(call.args) - len(signature.required), 0)
        unused = [
            (key, default)
            for key, default in list(signature.optional.items())[passed:]
            if all(keyword.arg != key for keyword in call.keywords)
        ]
        if choice < 0.45 and unused:
            key, default = self._random.choice(unused)
            value = self._argument(name, key)
            if isinstance(default, ast.Constant) and default.value is not None and choice < 0.35:
                value = ast.Constant(self._random.choice(self._neighbours(default.value)))
            call.keywords.append(ast.keyword(key, value))
        elif choice < 0.6 and (call.keywords or passed):
            (call.keywords or call.args).pop()
        elif choice < 0.7:
            call.args.reverse()
        elif call.args:
            slot = self._random.randrange(len(call.args))
            call.args[slot] = self._argument(name, slot)

    def _neighbours(self, value: Any) -> list[Any]:
        """List values near to one, with some that the module itself mentions."""
        other = self._random.choice(self._values[type(value)] or [value])
        if type(value) is bool:
            return [not value]
        if type(value) in (int, float):
            near = [value + 1, value - 1, -value, value * 2, value // 2, 0, 1, 2]
            near += [other, other, other + 1, other - 1, value + other]
            near += [value + 0.5] * (type(value) is float)
            return [each for each in near if abs(each) <= max(abs(value) * 2, _LARGEST)] or [0]
        if type(value) in (str, bytes):
            at = self._random.randint(0, len(value))
            mark = self._random.choice(" Xa0-_.é\n")
            mark = mark if type(value) is str else mark.encode()  # type: ignore[assignment]
            cases = [value.upper(), value.lower(), value.title(), value[:0], value[:1], value[::-1]]
            cuts = [value[:at], value[at:], value[:at] + mark + value[at:], value * 2]
            joins = [other, other, other + value, value + other, mark + value, value + mark]
            return [*cases, *cuts, *joins, value[:at] + other + value[at:]]
        return [0, 1, "", "a"]


_VARIED = (ast.Constant, ast.Call, ast.List, ast.Tuple, ast.Set, ast.Dict)
_ANYTHING = ["None", "str", "0", "1", "2", "7", "-1", "2.5", "''", "'a'", "'Ab c'", "[]"]
_ANYTHING += ["[3, 1, 2]", "{'a': 1}"]
_SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "add": "+"}
_SIGNS |= {"sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "matmul": "@"}
_SIGNS |= {"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"}
_BUILT_IN = ("str", "repr", "len", "bool", "hash", "iter", "next", "int", "float", "abs")
_IDIOMS = {
    **{f"__{name}__": f"_0 {sign} _1" for name, sign in _SIGNS.items()},
    **{f"__{name}__": f"{name}(_0)" for name in _BUILT_IN},
    **{"__contains__": "_1 in _0", "__getitem__": "_0[_1]", "__setitem__": "_0[_1] = _2"},
    **{"__delitem__": "del _0[_1]", "__neg__": "-_0", "__invert__": "~_0"},
}


def simpler(lines: Scenario) -> Iterator[Scenario]:
    """Yield a scenario without some of its lines, and then with shorter lists."""
    if len(lines) > 3:
        yield lines[0], lines[-1]
    for at in reversed(range(len(lines)) if len(lines) > 1 else ()):
        yield lines[:at] + lines[at + 1 :]
    for at, line in enumerate(lines):
        for node in ast.walk(tree := _parse(line)):
            if isinstance(node, ast.List) and (half := len(items := node.elts) // 2) > 1:
                for node.elts in (items[:half], items[half:]):
                    yield (*lines[:at], ast.unparse(tree), *lines[at + 1 :])
                node.elts = items


def with_named_arguments(lines: Scenario) -> Scenario:
    """Name each list, set or dict of the last call, so that a change to it can be seen."""
    tree, named = _parse(lines[-1]), list[str]()
    if isinstance(call := getattr(tree, "value", None), ast.Call):
        for number, argument in enumerate(call.args):
            if isinstance(argument, ast.List | ast.Set | ast.Dict):
                named.append(f"given{len(named) + 1} = {ast.unparse(argument)}")
                call.args[number] = ast.Name(f"given{len(named)}")
    return (*lines[:-1], *named, ast.unparse(tree)) if named else lines


def idiomatic(line: str) -> str:
    """Write the call of a special method as people do: `a + b`, not `a.__add__(b)`."""
    if ".__" not in line:
        return line
    call = getattr(_parse(line), "value", None)
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)) or call.keywords:
        return line
    idiom, operands = _IDIOMS.get(call.func.attr, ""), [call.func.value, *call.args]
    if len(re.findall(r"_\d", idiom)) != len(operands):
        return line
    made = MADE.match(line)
    return (made[0] if made else "") + re.sub(
        r"_(\d)", lambda found: ast.unparse(operands[int(found[1])]), idiom
    )


def renamed(code: str, names: dict[str, str]) -> str:
    """Give some objects other names."""
    return _OBJECT.sub(lambda found: names.get(found[0], found[0]), code)


def _parse(line: str) -> ast.stmt:
    try:
        return ast.parse(line).body[0]
    except (SyntaxError, ValueError, RecursionError):
        return ast.Pass()


def _callee(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _signatures(body: list[ast.stmt], in_class: bool) -> dict[str, _Signature]:
    found: dict[str, _Signature] = {}
    for node in body:
        if isinstance(node, ast.FunctionDef) and (
            node.name[0] != "_" or node.name == "__init__" or node.name in _IDIOMS
        ):
            decorators = {ast.unparse(each).rpartition(".")[2] for each in node.decorator_list}
            if decorators & {"overload", "setter", "deleter"}:
                continue
            names = [each.arg for each in [*node.args.posonlyargs, *node.args.args]]
            names = names[in_class and "staticmethod" not in decorators :]
            needed = max(len(names) - len(node.args.defaults), 0)
            optional = dict(zip(names[needed:], node.args.defaults, strict=False))
            named = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
            optional |= {each.arg: default for each, default in named if default}
            is_property = bool(decorators & {"property", "cached_property"})
            found[node.name] = _Signature(
                names[:needed], optional, is_property, node.body[-1].lineno
            )
    return found
