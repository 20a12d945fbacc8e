"""The interface as a list of entries: its text, and which changes to an entry leave old programs working."""

import re
from dataclasses import dataclass

HEADING = """\
# All that programs may rely on. `make test-interface` compares gpuc with it, and `make update-interface` adds to it.
# Nothing that a release had may be changed or removed. Offsets and sizes are in bytes, where pointers have 64 bits.
"""


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    summary: str = ""
    members: tuple[str, ...] = ()

    def __str__(self):
        title = f"{self.kind} {self.name}" + (f": {self.summary}" if self.summary else "")
        return "\n    ".join([title, *self.members])


def write(entries):
    return HEADING + "".join(f"{entry}\n" for entry in entries)


def read(text):
    entries = []
    for block in text.replace("\n    ", "\t").splitlines():
        if not block.startswith("#"):
            title, *members = block.split("\t")
            kind, rest = title.split(" ", 1)
            name, _, summary = rest.partition(": ")
            entries.append(Entry(kind, name, summary, tuple(members)))
    return entries


def split_signature(signature):
    """The parameters that a position can fill, and then those that only a keyword can."""
    positional, _, keywords = signature[1:-1].partition("; ")
    return [[each for each in part.split(", ") if each] for part in (positional, keywords)]


def accepts_old_calls(old, new):
    if not (old.startswith("(") and new.startswith("(")):
        return False
    (old_positional, old_keywords), (new_positional, new_keywords) = split_signature(old), split_signature(new)
    before, after = set(old_positional + old_keywords), set(new_positional + new_keywords)
    are_optional = all("=" in each or each.startswith("*") for each in after - before)
    return new_positional[: len(old_positional)] == old_positional and before <= after and are_optional


def only_renames(old, new):
    """Whether two prototypes have the same types, and no parameter has taken another's place."""
    name = re.compile(r"(?<=[ *])\w+(?=[,)])")
    before, after = name.findall(old), name.findall(new)
    is_same_type = name.sub("", old) == name.sub("", new)
    return is_same_type and all(was == now or now not in before for was, now in zip(before, after, strict=True))


def is_extension(old, new):
    if old.kind in ("function", "handler"):
        return only_renames(old.summary, new.summary)
    if old.kind == "enum":
        return set(old.members) <= set(new.members)
    if old.kind == "struct":
        return old.summary == new.summary == "may grow" and new.members[: len(old.members)] == old.members
    if old.kind == "python":
        return accepts_old_calls(old.summary, new.summary)
    return False


def difference(old, new):
    before, after = str(old).splitlines(), str(new).splitlines() if new else []
    lines = [f"- {line.strip()}" for line in before if line not in after]
    lines += [f"+ {line.strip()}" for line in after if line not in before]
    return "\n        ".join([f"{old.kind} {old.name} {'has changed' if new else 'is gone'}", *lines])


def compare(listed, found):
    """The changes that would break a program, and those that only add."""
    unmatched = {(entry.kind, entry.name): entry for entry in found}
    breaks, additions = [], []
    for old in listed:
        new = unmatched.pop((old.kind, old.name), None)
        if new != old:
            (additions if new and is_extension(old, new) else breaks).append(difference(old, new))
    return breaks, additions + [f"{entry.kind} {entry.name} is new" for entry in unmatched.values()]
