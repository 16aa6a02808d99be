"""The parts of the runtime that one module can reach, as source to put in place of its imports.

This is tree shaking. A definition is kept if kept code names it, and a member of a kept class if
kept code has an attribute or a string of that name. So the runtime must not compute such names.
"""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from inspect import getsource
from typing import Any

from symcep.runtime import BayesFactor

_PACKAGE = "symcep.runtime"
# Formulas reach this class's members only through this variable, so `Critical.gamma`, say, need
# not bring in the gamma law.
_ARITHMETIC, _ARITHMETIC_VARIABLE = "Arithmetic", "xp"
# A test of one field of the model's `BayesFactor`, which the runtime always calls `factor`.
_FACT = re.compile(
    r"(?P<negated>not )?(\w+\._?)?factor\."
    r"(?P<rest>(?P<field>\w+)( is( not)? None| in \{[\w', ]+\})?)"
)
_Function = ast.FunctionDef | ast.Lambda
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def inlined(source: str, imports: Iterable[str]) -> tuple[str, str]:
    """The imports and the definitions that a module needs to do without the runtime.

    Args:
        source: The module's text after its imports.
        imports: Its import statements, among them those from the runtime.
    """
    own = _Module("", ast.parse("\n".join([*imports, source])).body)
    shaker = _Shaker(own)
    taken = set(own.definitions)
    modules = shaker.in_order_of_import(own)
    outside = {name: line for module in modules for name, line in module.outside.items()}
    outside = {name: line for name, line in outside.items() if name in shaker.outside_names}
    taken |= outside.keys()
    names = {}
    for module in modules[:-1]:
        for name in filter(module.kept.__contains__, module.definitions):
            stem = module.name.rpartition(".")[2]
            names[module.name, name] = name if name not in taken else f"_{stem}_{name.lstrip('_')}"
            taken.add(names[module.name, name])
    sections = [shaker.source_of(module, names) for module in modules[:-1]]
    return _import_block(outside.values()), "\n\n\n".join(filter(None, sections))


@dataclass
class _Module:
    """A module's top-level statements, by the names that they bind.

    Attributes:
        imported: For a name from the runtime, its module and its name there.
        outside: For a name from elsewhere, the statement that imports it alone.
        kept: The names of the definitions that are reached.
    """

    name: str
    statements: list[ast.stmt]
    definitions: dict[str, list[ast.stmt]] = field(default_factory=dict)
    imported: dict[str, tuple[str, str]] = field(default_factory=dict)
    outside: dict[str, str] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        for statement in self.statements:
            if not isinstance(statement, ast.Import | ast.ImportFrom):
                for name in _bound_by(statement):
                    self.definitions.setdefault(name, []).append(statement)
                continue
            home = getattr(statement, "module", "")
            for alias in statement.names:
                name, start = alias.asname or alias.name, f"from {home} " if home else ""
                if home.startswith(_PACKAGE):
                    self.imported[name] = home, alias.name
                else:
                    self.outside[name] = f"{start}import {ast.unparse(alias)}"


class _Specialiser(ast.NodeTransformer):
    """Drops what only a type checker reads, and each branch that the module's B rules out."""

    def __init__(self, own: _Module) -> None:
        calls = (x for s in own.statements for x in ast.walk(s) if isinstance(x, ast.Call))
        made = next((x for x in calls if ast.unparse(x.func) == BayesFactor.__name__), None)
        # Of a formula, or a list of them, it only matters that it is there.
        given: dict[str, Any] = {
            str(k.arg): k.value.value if isinstance(k.value, ast.Constant) else True
            for k in (made.keywords if made else ())
        }
        self._factor = BayesFactor(**given) if made else None

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        if "overload" in map(ast.unparse, node.decorator_list):
            return None
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        holds = self._decided(node.test)
        return node if holds is None else (node.body if holds else node.orelse) or ast.Pass()

    def _decided(self, test: ast.expr) -> bool | None:
        if isinstance(test, ast.BoolOp):
            found, decisive = set(map(self._decided, test.values)), isinstance(test.op, ast.Or)
            return decisive if decisive in found else None if None in found else not decisive
        fact = _FACT.fullmatch(ast.unparse(test))
        if not (fact and hasattr(self._factor, fact["field"])):
            return None
        return bool(eval(f"{fact['negated'] or ''}factor.{fact['rest']}", {"factor": self._factor}))


# A statement, with its module and the class that it is a member of, if any.
_Place = tuple[_Module, ast.stmt, str]


class _Shaker:
    """Finds all that a module reaches."""

    def __init__(self, own: _Module) -> None:
        self.outside_names = {"annotations"}
        self._specialiser = _Specialiser(own)
        self._modules: dict[str, _Module] = {}
        self._reached: set[ast.stmt] = set()
        # Pairs (the class, or "" for any; the attribute), and the members that wait for each.
        self._attributes: set[tuple[str, str]] = set()
        self._waiting: dict[tuple[str, str], list[_Place]] = defaultdict(list)
        # Users may call any method of what the module gives them.
        public = (own.definitions[name][0] for name in own.definitions if name[0] != "_")
        self._public = {name.id for statement in public for name in _global_names(statement)}
        self._pending = [(own, statement, "") for statement in own.statements]
        while self._pending:
            self._reach(*self._pending.pop())

    def _module(self, name: str) -> _Module:
        if name not in self._modules:
            tree = self._specialiser.visit(ast.parse(getsource(import_module(name))))
            self._modules[name] = _Module(name, tree.body)
        return self._modules[name]

    def _home(self, module: _Module, name: str) -> tuple[_Module, str]:
        while name in module.imported:
            home, name = module.imported[name]
            module = self._module(home)
        return module, name

    def _reach(self, module: _Module, statement: ast.stmt, owner: str) -> None:
        if statement in self._reached:
            return
        self._reached.add(statement)
        parts: list[ast.AST] = [statement]
        if isinstance(statement, ast.ClassDef) and not owner:
            parts = [*statement.bases, *statement.keywords, *statement.decorator_list]
            for member in statement.body:
                self._offer(module, member, statement)
        for part in parts:
            for found in _global_names(part):
                home, name = self._home(module, found.id)
                home.kept.add(name)
                self._pending += [(home, other, "") for other in home.definitions.get(name, ())]
                self.outside_names |= {name} & home.outside.keys()
            for attribute in _attributes(part, owner):
                self._attributes.add(attribute)
                self._pending += self._waiting.pop(attribute, ())

    def _offer(self, module: _Module, member: ast.stmt, holder: ast.ClassDef) -> None:
        """Keep a member of a class at once, or when its name is met."""
        owner = holder.name
        keys = [(owner * (owner == _ARITHMETIC), name) for name in _bound_by(member)]
        # A decorator or a base class may make a field of each annotation.
        is_field = isinstance(member, ast.AnnAssign) and (holder.decorator_list or holder.bases)
        implicit = is_field or any(name.startswith("__") for _, name in keys)
        if implicit or owner in self._public or self._attributes.intersection(keys):
            self._pending.append((module, member, owner))
        for key in keys:
            self._waiting[key].append((module, member, owner))

    def in_order_of_import(self, own: _Module) -> list[_Module]:
        """The modules that were read, each after those that it imports."""
        order: dict[str, _Module] = {}

        def visit(module: _Module) -> None:
            for home in dict.fromkeys(home for home, _ in module.imported.values()):
                if home not in order:
                    visit(self._module(home))
            order[module.name] = module

        visit(own)
        return list(order.values())

    def source_of(self, module: _Module, names: dict[tuple[str, str], str]) -> str:
        """What is kept of a module, under the names that its definitions have in the one file."""
        statements = [statement for statement in module.statements if statement in self._reached]
        for statement in statements:
            documented = getattr(statement, "name", "") in self._public
            if isinstance(statement, ast.ClassDef):
                statement.body = [m for m in statement.body if m in self._reached] or [ast.Pass()]
            for found in list(_global_names(statement)):
                home, name = self._home(module, found.id)
                found.id = names.get((home.name, name), found.id)
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                statement.name = names[module.name, statement.name]
            for node in () if documented else ast.walk(statement):
                if isinstance(node, ast.FunctionDef) and ast.get_docstring(node):
                    node.body = node.body[1:] or [ast.Pass()]
        texts = map(ast.unparse, statements)
        return "\n\n".join([f"# From {module.name}:", *texts]) if statements else ""


def _bound_by(statement: ast.AST) -> list[str]:
    """The names that a statement binds in the scope that it stands in."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Name):
        return [statement.id] if isinstance(statement.ctx, ast.Store) else []
    if isinstance(statement, ast.Lambda | _Comprehension):
        return []
    return [name for child in ast.iter_child_nodes(statement) for name in _bound_by(child)]


def _global_names(node: ast.AST, local: frozenset[str] = frozenset()) -> Iterator[ast.Name]:
    """The uses of names that no function, comprehension or class within the node binds."""
    if isinstance(node, ast.Name) and node.id not in local:
        yield node
    body: list[ast.AST] = []
    inner = local
    if isinstance(node, _Function):
        body = [*node.body] if isinstance(node, ast.FunctionDef) else [node.body]
        inner |= {part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)}
        inner |= {name for statement in body for name in _bound_by(statement)}
    elif isinstance(node, _Comprehension):
        local |= {name for loop in node.generators for name in _bound_by(loop.target)}
    for child in ast.iter_child_nodes(node):
        found = _global_names(child, inner if child in body else local)
        if isinstance(node, ast.ClassDef) and isinstance(child, ast.Assign | ast.AnnAssign):
            found = (name for name in found if isinstance(name.ctx, ast.Load))
        yield from found


def _attributes(node: ast.AST, owner: str) -> Iterator[tuple[str, str]]:
    """The members that code in the class `owner` may use, as in `_Shaker`."""
    for part in ast.walk(node):
        if isinstance(part, ast.Attribute):
            yield "", part.attr
            receiver = getattr(part.value, "id", "")
            if receiver == _ARITHMETIC_VARIABLE or (receiver, owner) == ("self", _ARITHMETIC):
                yield _ARITHMETIC, part.attr
        elif isinstance(part, ast.Constant) and isinstance(part.value, str):
            yield "", part.value
        elif isinstance(part, ast.Name) and owner and isinstance(node, ast.Assign):
            # One member may be defined as another.
            yield "", part.id


def _import_block(statements: Iterable[str]) -> str:
    """The imports with those from one module joined: the standard library, then other packages."""
    names: dict[str, list[str]] = defaultdict(list)
    for statement in sorted(statements):
        start, _, name = statement.rpartition("import ")
        names[statement if not start else f"{start}import "] += [name] if start else []
    sections: tuple[list[str], list[str]] = ([], [])
    for start in sorted(names, key=lambda start: ("__future__" not in start, start[0] == "f")):
        package = start.split()[1].partition(".")[0]
        sections[package not in sys.stdlib_module_names].append(start + ", ".join(names[start]))
    return "\n\n".join("\n".join(section) for section in sections)
