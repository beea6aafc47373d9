"""Runs the check for import circles on small crates."""

from pathlib import Path

import pytest

from check_cycles import main

# `b` uses `a`, so any use of `b` in `a` closes a circle.
HALF_A_CIRCLE = {
    "lib.rs": "mod a; mod b; mod shelf; pub use b::B as Renamed;",
    "b.rs": "use crate::a::A; pub struct B(A); pub trait Extra {} macro_rules! shout { () => {} }",
    "shelf/mod.rs": "mod inner; pub use inner::*;",
    "shelf/inner.rs": "pub(crate) use crate::b::B;",
}


def has_circle(folder: Path, files: dict[str, str]) -> bool:
    (folder / "Cargo.toml").write_text('[package]\nname = "sample"\nedition = "2024"\n[workspace]\n')
    for name, source in files.items():
        file = folder / "src" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source)
    return main([str(folder)]) != 0


@pytest.mark.parametrize(
    "code",
    [
        "use crate::b::B;",
        "use super::b::Extra as _;",
        "use crate::{shelf::{self}, b::{Extra, B}};",
        "use crate::Renamed;",
        "use crate::shelf::B;",
        "use crate::b::*; fn f(_: B) {}",
        "use crate::b as other; fn f(_: other::B) {}",
        "pub use crate::b::B; fn f(_: self::B) {}",
        "fn f() { use crate::b::B; }",
        "fn f() { vec![crate::b::B::new()]; }",
        "fn f() { shout!(); }",
        "fn f(_: crate::b::MadeByAMacro) {}",
        "mod inline { use super::super::b::B; }",
        "#[cfg(test)] mod tests {} use crate::b::B;",
        "#[cfg(not(test))] use crate::b::B;",
        "#[test] fn among_other_items() { crate::b::B::new(); }",
        """fn f<'a>(_: &'a str) { ('"', "//", crate::b::B::new(), '"'); }""",
    ],
)
def test_a_use_closes_the_circle(tmp_path: Path, code: str, capsys: pytest.CaptureFixture[str]) -> None:
    assert has_circle(tmp_path, HALF_A_CIRCLE | {"a.rs": f"pub struct A; {code}"})
    report = capsys.readouterr().err
    assert report.startswith("2 files")
    assert "src/a.rs uses src/b.rs" in report
    assert "src/b.rs uses src/a.rs: A" in report


@pytest.mark.parametrize(
    "code",
    [
        "pub use crate::b::B;",
        "pub(in crate::b) fn f() {}",
        "// crate::b::B\n/* /* nested */ crate::b::B */",
        'const TEXT: [&str; 2] = ["\\" crate::b::B", r#"" crate::b::B"#];',
        "#[cfg(test)] mod tests { use crate::b::B; }",
        "#[cfg(test)] mod tests;",
        "#[cfg(all(test, unix))] fn f<T, U>(_: crate::b::B) {}",
        "use crate::b::*; struct B; fn f(_: B) {}",
        "use other_crate::b::B;",
    ],
)
def test_what_is_no_use_leaves_the_circle_open(tmp_path: Path, code: str) -> None:
    assert not has_circle(tmp_path, HALF_A_CIRCLE | {"a.rs": f"pub struct A; {code}"})


def test_a_parent_that_only_reexports_is_in_no_circle(tmp_path: Path) -> None:
    files = {
        "lib.rs": "mod a; mod b; pub use a::*; pub use b::*;",
        "a.rs": "use super::*; pub struct A(B, Vec<u8>);",
        "b.rs": "pub struct B;",
    }
    assert not has_circle(tmp_path, files)


def test_a_parent_and_its_child_make_a_circle(tmp_path: Path) -> None:
    files = {
        "lib.rs": "mod parent;",
        "parent/mod.rs": "mod child; struct Parent(child::Child);",
        "parent/child.rs": "pub struct Child(Box<super::Parent>);",
    }
    assert has_circle(tmp_path, files)


def test_a_circle_is_followed_through_three_files(tmp_path: Path) -> None:
    files = {
        "main.rs": "mod outside; mod parent;",
        "outside.rs": "pub struct Outside(crate::parent::Parent);",
        "parent.rs": "mod child; pub struct Parent(child::Child);",
        "parent/child.rs": "pub struct Child(Box<crate::outside::Outside>);",
    }
    assert has_circle(tmp_path, files)
