"""Turns rustdoc's JSON into a listing of the public API.

Each line is a public path and one fact that a user's program can rely on. What would break by addition
is a fact too: `exhaustive` names all of an enum's variants, and `constructible` all of a struct's or
variant's fields, so that the line is lost when one is added or `#[non_exhaustive]` appears.

Nothing private shows. An item has its public path, a type that users cannot name is `_`, generic
parameters are numbered, and arguments have no names. Hidden items and bincode's traits are left out.

A struct that has gained parameters with defaults since the promised listing is written as that listing's
programs see it: without them, and with the defaults in their place.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

Json = Any
# The crate, the private path and the kind of an item. It identifies the item in every crate's JSON.
Definition = tuple[str, ...]

FORMAT_VERSION = 57
# `Drop` is a type's own affair, and stable Rust cannot name the others.
UNLISTED_TRAITS = ("Drop", "Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin")
# The standard library has several items with each of these names, so they are written with their module.
AMBIGUOUS_IN_STD = ("Context", "Error", "IntoIter", "Iter", "IterMut", "Result", "Write")
AMBIGUOUS = ", but a call must now name the type's new parameter"


def variant(value: Json) -> tuple[str, Json]:
    """The tag and the content of one of rustdoc's enums."""
    if isinstance(value, str):
        return value, None
    [(tag, content)] = value.items()
    return tag, content


def is_hidden(item: Json) -> bool:
    return {"other": "#[doc(hidden)]"} in item["attrs"]


def is_non_exhaustive(item: Json) -> bool:
    return "non_exhaustive" in item["attrs"]


def angled(parts: list[str]) -> str:
    return f"<{', '.join(parts)}>" if parts else ""


class Crate:
    """The JSON of one crate. Its ids mean nothing in another's."""

    def __init__(self, document: Json) -> None:
        if document["format_version"] != FORMAT_VERSION:
            raise SystemExit(f"rustdoc writes format {document['format_version']}; {__file__} reads {FORMAT_VERSION}")
        self.document = document
        self.root = self.item(document["root"])

    def item(self, id: int) -> Json:
        """It is `None` for another crate's item."""
        return self.document["index"].get(str(id))

    def definition(self, id: int) -> Definition:
        if summary := self.document["paths"].get(str(id)):
            return (*summary["path"], summary["kind"])
        return (self.root["name"], str(id), "private")

    def exports(self, module: Json, prefix: str, enclosing: tuple[int, ...] = ()) -> Iterator[tuple[str, int]]:
        """Each public path beneath `module`, with the id of what it names."""
        if module["id"] in enclosing:
            return
        enclosing += (module["id"],)
        kind, content = variant(module["inner"])
        for id in content["variants" if kind == "enum" else "items"]:
            member = self.item(id)
            if is_hidden(member) or "impl" in member["inner"]:
                continue
            name = member["name"]
            if reexport := member["inner"].get("use"):
                id = reexport["id"]
                name = reexport["name"]
                member = self.item(id)
                if reexport["is_glob"]:
                    if not member:
                        raise SystemExit(f"{prefix}: cannot list a glob of another crate's {reexport['source']}")
                    yield from self.exports(member, prefix, enclosing)
                    continue
                if member and is_hidden(member):
                    continue
            yield f"{prefix}::{name}", id
            if member and "module" in member["inner"]:
                yield from self.exports(member, f"{prefix}::{name}", enclosing)


class Names:
    """The one name by which the listing calls each item."""

    def __init__(self, crates: list[Crate], promised: set[str]) -> None:
        self.own_crates = {crate.root["name"] for crate in crates}
        paths: dict[Definition, list[str]] = defaultdict(list)
        for crate in crates:
            for path, id in crate.exports(crate.root, crate.root["name"]):
                if crate.item(id):
                    paths[crate.definition(id)].append(path)
        # A path from the promised listing comes first, so that a new re-export changes no line.
        old_paths = {line.partition(" ")[0] for line in promised}
        self.public = {
            definition: min(choices, key=lambda path: (path not in old_paths, path.count("::"), path))
            for definition, choices in paths.items()
        }
        # For a struct with new parameters: how many it had before, and the default of each new one.
        self.gained: dict[Definition, tuple[int, list[Default]]] = {}
        declarations = dict(line.split(" ", 1) for line in promised if re.match(r"\S+ struct\b", line))
        for crate in crates:
            for path, id in crate.exports(crate.root, crate.root["name"]):
                item = crate.item(id)
                if item and "struct" in item["inner"] and path in declarations:
                    self.note_new_parameters(crate, item, declarations[path])

    def note_new_parameters(self, crate: Crate, struct: Json, old_declaration: str) -> None:
        old_count = len(set(re.findall(r"(?:\bT|'l)\d+", old_declaration)))
        new_parameters = struct["inner"]["struct"]["generics"]["params"][old_count:]
        defaults = [parameter["kind"].get("type", {}).get("default") for parameter in new_parameters]
        if defaults and all(defaults):
            self.gained[crate.definition(struct["id"])] = old_count, [Default(crate, self, type) for type in defaults]

    def of(self, definition: Definition) -> str:
        if definition in self.public:
            return self.public[definition]
        crate = definition[0]
        name = definition[-2]
        if crate in self.own_crates:
            return "_"
        # Other crates move their private modules too, so those are left out.
        if crate not in ("alloc", "core", "std"):
            return f"{crate.removesuffix('_core')}::{name}"
        return f"{definition[1]}::{name}" if name in AMBIGUOUS_IN_STD else name


class Default:
    """The default of a new parameter, which is what older programs get for it."""

    def __init__(self, crate: Crate, names: Names, type: Json) -> None:
        self.writer = Writer(crate, names)
        self.type = type

    def written(self) -> str:
        return self.writer.type(self.type)

    def bounds_met(self) -> set[str]:
        """The bounds that it is known to meet. Only a plain type of the same crate is known to meet any."""
        item = self.writer.crate.item(self.type["resolved_path"]["id"]) if "resolved_path" in self.type else None
        content = variant(item["inner"])[1] if item else {}
        if "impls" not in content or content["generics"]["params"]:
            return set()
        blocks = [self.writer.crate.item(id)["inner"]["impl"] for id in content["impls"]]
        traits = [block["trait"] for block in blocks if block["trait"] and not block["is_negative"]]
        return {"'static", "Sized", "?Sized", *map(self.writer.path, traits)}


class Writer:
    """Writes types and signatures within the scope of some generic parameters."""

    def __init__(self, crate: Crate, names: Names, parameters: dict[str, str] | None = None) -> None:
        self.crate = crate
        self.names = names
        # What each generic parameter in scope, and `Self`, is written as.
        self.parameters = parameters or {}
        # The parameters in scope that stand for a default.
        self.defaults: dict[str, Default] = {}

    def within(self, generics: Json, defaults: dict[str, Default] | None = None) -> "Writer":
        defaults = defaults or {}
        parameters = self.parameters | {name: default.written() for name, default in defaults.items()}
        for parameter in generics["params"]:
            letter = "'l" if "lifetime" in parameter["kind"] else "T"
            if not is_impl_trait(parameter) and parameter["name"] not in defaults:
                numbered = [name for name, written in parameters.items() if re.fullmatch(rf"{letter}\d+", written)]
                parameters[parameter["name"]] = f"{letter}{len(set(numbered) - {'Self'})}"
        writer = Writer(self.crate, self.names, parameters)
        writer.defaults = self.defaults | defaults
        return writer

    def new_arguments(self, path: Json) -> list[tuple[Json, Default]]:
        """What `path` gives for the parameters that its struct has gained, each with that parameter's default."""
        old_count, defaults = self.names.gained.get(self.crate.definition(path["id"]), (0, []))
        if not defaults or not path["args"]:
            return []
        given = path["args"]["angle_bracketed"]["args"][old_count:]
        return [(argument["type"], default) for argument, default in zip(given, defaults, strict=False)]

    def parameter(self, name: str) -> str:
        return self.parameters.get(name, name)

    def type(self, type: Json) -> str:
        kind, content = variant(type)
        match kind:
            case "resolved_path":
                return self.path(content)
            case "generic" | "primitive":
                return self.parameter(content)
            case "tuple":
                return f"({', '.join(map(self.type, content))})"
            case "slice":
                return f"[{self.type(content)}]"
            case "array":
                return f"[{self.type(content['type'])}; {self.parameter(content['len'])}]"
            case "borrowed_ref":
                lifetime = f"{self.parameter(content['lifetime'])} " if content["lifetime"] not in (None, "'_") else ""
                return f"&{lifetime}{'mut ' if content['is_mutable'] else ''}{self.type(content['type'])}"
            case "raw_pointer":
                return f"*{'mut' if content['is_mutable'] else 'const'} {self.type(content['type'])}"
            case "impl_trait":
                return f"impl {' + '.join(sorted(map(self.bound, content)))}"
            case "dyn_trait":
                bounds = sorted(self.trait(bound) for bound in content["traits"])
                if content["lifetime"]:
                    bounds.append(self.parameter(content["lifetime"]))
                return f"dyn {' + '.join(bounds)}"
            case "function_pointer":
                return "fn" + self.within({"params": content["generic_params"]}).signature(content["sig"])
            case "qualified_path":
                return f"{self.type(content['self_type'])}::{content['name']}{self.arguments(content['args'])}"
        raise SystemExit(f"cannot write a type of the kind `{kind}`")

    def path(self, path: Json) -> str:
        name = self.names.of(self.crate.definition(path["id"]))
        arguments = path["args"]
        new = self.new_arguments(path)
        if new and all(self.type(argument) == default.written() for argument, default in new):
            old = arguments["angle_bracketed"]["args"][: -len(new)]
            arguments = {"angle_bracketed": {"args": old, "constraints": []}}
        return name if name == "_" else name + self.arguments(arguments)

    def arguments(self, arguments: Json) -> str:
        if not arguments:
            return ""
        kind, content = variant(arguments)
        if kind == "parenthesized":
            return f"({', '.join(map(self.type, content['inputs']))}){self.result(content['output'])}"
        parts = []
        for argument in content["args"]:
            kind, value = variant(argument)
            if kind == "type":
                parts.append(self.type(value))
            elif value != "'_":
                parts.append(self.parameter(value["expr"] if kind == "const" else value))
        for constraint in content["constraints"]:
            kind, value = variant(constraint["binding"])
            if kind == "equality":
                parts.append(f"{constraint['name']} = {self.type(value['type'])}")
            else:
                parts.append(f"{constraint['name']}: {' + '.join(sorted(map(self.bound, value)))}")
        return angled(parts)

    def trait(self, bound: Json) -> str:
        return self.within({"params": bound["generic_params"]}).path(bound["trait"])

    def bound(self, bound: Json) -> str:
        kind, content = variant(bound)
        if kind == "outlives":
            return self.parameter(content)
        if kind == "use":
            return "use" + angled([self.parameter(variant(captured)[1]) for captured in content])
        return ("?" if content["modifier"] == "maybe" else "") + self.trait(content)

    def bounds(self, bounds: Json) -> str:
        return f": {' + '.join(sorted(map(self.bound, bounds)))}" if bounds else ""

    def result(self, output: Json) -> str:
        return f" -> {self.type(output)}" if output else ""

    def signature(self, signature: Json) -> str:
        inputs = [("self: " if name == "self" else "") + self.type(type) for name, type in signature["inputs"]]
        return f"({', '.join(inputs)}){self.result(signature['output'])}"

    def declaration(self, generics: Json) -> str:
        """The parameters in their angle brackets, without their bounds."""
        parts = []
        for parameter in generics["params"]:
            kind, content = variant(parameter["kind"])
            name = self.parameter(parameter["name"])
            if parameter["name"] in self.defaults:
                continue
            if kind == "const":
                parts.append(f"const {name}: {self.type(content['type'])}")
            elif content.get("default"):
                parts.append(f"{name} = {self.type(content['default'])}")
            elif not is_impl_trait(parameter):
                parts.append(name)
        return angled(parts)

    def where(self, generics: Json) -> str:
        """All bounds as one sorted `where` clause, wherever the source has them."""
        bounds: dict[str, set[str]] = defaultdict(set)
        for parameter in generics["params"]:
            content = variant(parameter["kind"])[1]
            if not is_impl_trait(parameter):
                subject = self.parameter(parameter["name"])
                bounds[subject].update(map(self.bound, content.get("bounds", [])))
                bounds[subject].update(map(self.parameter, content.get("outlives", [])))
        for predicate in generics["where_predicates"]:
            kind, content = variant(predicate)
            if kind == "lifetime_predicate":
                bounds[self.parameter(content["lifetime"])].update(map(self.parameter, content["outlives"]))
            else:
                writer = self.within({"params": content["generic_params"]})
                bounds[writer.type(content["type"])].update(map(writer.bound, content["bounds"]))
        for default in self.defaults.values():
            bounds[default.written()] -= default.bounds_met()
        clauses = [f"{subject}: {' + '.join(sorted(each))}" for subject, each in sorted(bounds.items()) if each]
        return f" where {', '.join(clauses)}" if clauses else ""


def is_impl_trait(parameter: Json) -> bool:
    """Whether the compiler made this parameter for an `impl Trait` argument."""
    return bool(variant(parameter["kind"])[1].get("is_synthetic"))


def new_parameters(item: Json, writer: Writer) -> dict[str, Default]:
    """The parameters that `item` has gained, by name."""
    if "struct" not in item["inner"]:
        return {}
    old_count, defaults = writer.names.gained.get(writer.crate.definition(item["id"]), (0, []))
    parameters = item["inner"]["struct"]["generics"]["params"][old_count:]
    return {parameter["name"]: default for parameter, default in zip(parameters, defaults, strict=False)}


def is_ambiguous(member: Json, block: Json, writer: Writer) -> bool:
    """Whether an older program's `Type::member()` no longer compiles, since `Type` has gained a parameter.

    An expression does not use defaults. With no `self` to tell the parameter, exactly one impl must have
    the member, and that impl must not be generic over it.
    """
    target = block["for"].get("resolved_path")
    if not target or writer.crate.definition(target["id"]) not in writer.names.gained:
        return False
    inputs = member["inner"].get("function", {}).get("sig", {}).get("inputs", [])
    if "assoc_type" in member["inner"] or (inputs and inputs[0][0] == "self"):
        return False
    if writer.defaults:
        return True
    struct = writer.crate.item(target["id"])
    blocks = [writer.crate.item(id)["inner"]["impl"] for id in struct["inner"]["struct"]["impls"]] if struct else []
    rivals = [other for other in blocks if other != block and other["trait"] == block["trait"]]
    members = [writer.crate.item(id) for other in rivals for id in other["items"]]
    return any(other and other["name"] == member["name"] for other in members)


def item_lines(path: str, item: Json, outer: Writer) -> Iterator[str]:
    """The lines of an item and its members."""
    kind, content = variant(item["inner"])
    generics = content.get("generics") if isinstance(content, dict) else None
    writer = outer.within(generics, new_parameters(item, outer)) if generics else outer
    declaration = writer.declaration(generics) if generics else ""
    where = writer.where(generics) if generics else ""
    match kind:
        case "module" | "macro":
            yield f"{path} {kind}"
        case "function":
            qualifiers = "".join(f"{word} " for word in ("async", "unsafe") if content["header"][f"is_{word}"])
            yield f"{path} {qualifiers}fn{declaration}{writer.signature(content['sig'])}{where}"
            if content["header"]["is_const"]:
                yield f"{path} const fn"
        case "constant" | "assoc_const" | "static":
            yield f"{path} {kind} {writer.type(content['type'])}"
        case "type_alias" | "assoc_type":
            bounds = writer.bounds(content.get("bounds", []))
            value = f" = {writer.type(content['type'])}" if content["type"] else ""
            yield f"{path} type{declaration}{bounds}{value}{where}"
        case "struct":
            yield f"{path} struct{declaration}{where}"
            # A literal does not use the defaults, so a field whose type is a new parameter has changed.
            yield from field_lines(path, item, outer.within(generics))
        case "enum":
            yield f"{path} enum{declaration}{where}"
            yield from variant_lines(path, item, writer)
        case "trait":
            yield f"{path} trait{declaration}{writer.bounds(content['bounds'])}{where}"
            yield from trait_lines(path, content, writer)
        case _:
            raise SystemExit(f"{path}: cannot list an item of the kind `{kind}`")


def field_lines(path: str, item: Json, writer: Writer) -> Iterator[str]:
    """The lines of a struct's or a variant's fields."""
    shape, content = variant(variant(item["inner"])[1]["kind"])
    has_private_fields = False
    ids = []
    if shape == "tuple":
        ids = content
    elif content:
        ids = content["fields"]
        has_private_fields = content["has_stripped_fields"]
    names = []
    for id in ids:
        field = None if id is None else writer.crate.item(id)
        if not field or is_hidden(field):
            has_private_fields = True
            continue
        names.append(field["name"])
        yield f"{path}.{field['name']} field {writer.type(field['inner']['struct_field'])}"
    if has_private_fields or is_non_exhaustive(item):
        return
    if shape == "tuple":
        yield f"{path} constructible ({', '.join(names)})"
    elif content:
        yield f"{path} constructible {{{', '.join(sorted(names))}}}"
    else:
        yield f"{path} constructible as a unit"


def variant_lines(path: str, enum: Json, writer: Writer) -> Iterator[str]:
    variants = [writer.crate.item(id) for id in enum["inner"]["enum"]["variants"]]
    for item in variants:
        if not is_hidden(item):
            yield f"{path}::{item['name']} variant"
            yield from field_lines(f"{path}::{item['name']}", item, writer)
    # The order shows in a cast to an integer and in a derived `Ord`.
    if not is_non_exhaustive(enum) and not any(map(is_hidden, variants)):
        yield f"{path} exhaustive {' | '.join(item['name'] for item in variants)}".rstrip()


def trait_lines(path: str, trait: Json, writer: Writer) -> Iterator[str]:
    is_sealed = "_" in map(writer.bound, trait["bounds"])
    for item in map(writer.crate.item, trait["items"]):
        content = variant(item["inner"])[1]
        has_default = content["has_body"] if "function" in item["inner"] else content.get("value", content["type"])
        if is_hidden(item):
            is_sealed = is_sealed or not has_default
            continue
        yield from item_lines(f"{path}::{item['name']}", item, writer)
        if not has_default:
            yield f"{path} requires {item['name']}"
    if not is_sealed:
        yield f"{path} implementable"
    if trait["is_dyn_compatible"]:
        yield f"{path} dyn-compatible"


def impl_lines(path: str, item: Json, outer: Writer) -> Iterator[str]:
    """The lines of one `impl` block of the type or trait at `path`."""
    block = item["inner"]["impl"]
    # rustdoc repeats blanket impls, such as that of `Into`, at every type that they fit.
    if is_hidden(item) or block["blanket_impl"] or block["is_negative"]:
        return
    new_arguments = outer.new_arguments(block["for"]["resolved_path"]) if "resolved_path" in block["for"] else []
    defaults = {argument["generic"]: default for argument, default in new_arguments if "generic" in argument}
    writer = outer.within(block["generics"], defaults)
    target = writer.type(block["for"])
    writer.parameters["Self"] = target
    where = writer.where(block["generics"])
    members = [member for member in map(writer.crate.item, block["items"]) if member and not is_hidden(member)]

    if not block["trait"]:
        context = f" in impl {target}{where}" if target != path or where else ""
        for member in members:
            note = AMBIGUOUS if is_ambiguous(member, block, writer) else ""
            for line in item_lines(f"{path}::{member['name']}", member, writer):
                yield line + context + note
        return
    trait = writer.path(block["trait"])
    has_private_type = re.search(r"\b_\b", f"{trait} {target}")
    if has_private_type or trait in UNLISTED_TRAITS or trait.startswith("bincode::"):
        return
    note = AMBIGUOUS if any(is_ambiguous(member, block, writer) for member in members) else ""
    yield f"{path} impl {trait} for {target}{where}{note}"
    for member in members:
        if associated := member["inner"].get("assoc_type"):
            value = writer.within(associated["generics"]).type(associated["type"])
            yield f"{path} impl {trait} for {target} has {member['name']} = {value}"


def listing(documents: list[Json], promised: set[str]) -> set[str]:
    """The API of the crates. Of an item's several public paths, it prefers one that `promised` has."""
    crates = [Crate(document) for document in documents]
    names = Names(crates, promised)
    lines = set()
    for crate in crates:
        writer = Writer(crate, names)
        for path, id in crate.exports(crate.root, crate.root["name"]):
            definition = crate.definition(id)
            item = crate.item(id)
            if not item or names.of(definition) != path:
                lines.add(f"{path} is the {definition[-1]} {names.of(definition)}")
                continue
            lines.update(item_lines(path, item, writer))
            kind, content = variant(item["inner"])
            if kind in ("enum", "struct", "trait"):
                for block in content["implementations" if kind == "trait" else "impls"]:
                    lines.update(impl_lines(path, crate.item(block), writer))
    return lines
