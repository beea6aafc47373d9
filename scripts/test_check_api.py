"""Runs the check of the public API on edits of a small crate."""

import json
import subprocess
from pathlib import Path

import pytest

from check_api import SCRIPTS, breaks
from public_api import Json, listing

RELEASED = """
mod inner {
    pub struct Handle<T> { secret: Secret, value: T }
    struct Secret(u8);
    impl<T: Clone> Handle<T> {
        pub fn get(&self, index: u8) -> Option<T> { None }
        #[doc(hidden)] pub fn internal() {}
    }
}
pub mod parts { pub use crate::inner::Handle; }
#[derive(Clone)] pub struct Point { pub x: u8 }
#[non_exhaustive] pub struct Options { pub limit: u8 }
pub enum Side { Left, Right { by: u8 } }
#[non_exhaustive] pub enum Kind { First }
pub trait Backend { fn read(&self); fn flush(&self) {} }
pub fn open<T: Send + Clone>(value: T) -> parts::Handle<T> { loop {} }
"""


def document(folder: Path, source: str) -> list[Json]:
    (folder / "sample.rs").write_text(source)
    subprocess.run([SCRIPTS / "rustdoc-json", "--edition=2024", "--crate-type=lib", "sample.rs"], cwd=folder, check=True)
    return [json.loads((folder / "doc" / "sample.json").read_text())]


@pytest.fixture(scope="module")
def promised(tmp_path_factory: pytest.TempPathFactory) -> set[str]:
    return listing(document(tmp_path_factory.mktemp("released"), RELEASED), promised=set())


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        ("pub fn open", "fn open", "lost: sample::open fn"),
        ("pub fn open", "#[doc(hidden)] pub fn open", "lost: sample::open fn"),
        ("index: u8", "index: u16", "lost: sample::parts::Handle::get fn"),
        ("T: Send + Clone", "T: Send + Sync + Clone", "lost: sample::open fn"),
        ("impl<T: Clone>", "impl<T: Copy>", "lost: sample::parts::Handle::get fn"),
        ("#[derive(Clone)]", "", "lost: sample::Point impl Clone"),
        ("Secret(u8)", "Secret(std::rc::Rc<u8>)", "lost: sample::parts::Handle impl Send"),
        ("Secret(u8)", "Secret(std::cell::Cell<u8>)", "lost: sample::parts::Handle impl Sync"),
        ("pub x: u8", "pub x: u8, pub y: u8", "lost: sample::Point constructible"),
        ("pub x: u8", "pub x: u8, y: u8", "lost: sample::Point constructible"),
        ("pub struct Point", "#[non_exhaustive] pub struct Point", "lost: sample::Point constructible"),
        ("Left,", "Left, Middle,", "lost: sample::Side exhaustive"),
        ("Left,", "Left, #[doc(hidden)] Middle,", "lost: sample::Side exhaustive"),
        ("pub enum Side", "#[non_exhaustive] pub enum Side", "lost: sample::Side exhaustive"),
        ("by: u8", "by: u8, to: u8", "lost: sample::Side::Right constructible"),
        ("fn read(&self);", "fn read(&self); fn write(&self);", "new: sample::Backend requires write"),
        ("fn read(&self);", "fn read(&self); type Key;", "new: sample::Backend requires Key"),
        ("fn flush(&self) {}", "fn flush(&self);", "new: sample::Backend requires flush"),
        ("fn read(&self);", "fn read(&self); #[doc(hidden)] fn seal(&self);", "lost: sample::Backend implementable"),
        ("fn read(&self);", "fn read(&self); fn each<T>(&self) {}", "lost: sample::Backend dyn-compatible"),
        ("trait Backend", "trait Backend: Send", "lost: sample::Backend trait"),
    ],
)
def test_a_break_is_reported(tmp_path: Path, promised: set[str], old: str, new: str, report: str) -> None:
    found = breaks(promised, document(tmp_path, RELEASED.replace(old, new)))
    assert report in "\n".join(found)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("inner", "moved"),
        ("Secret", "Renamed"),
        ("index", "position"),
        ("T", "Value"),
        ("<T: Send + Clone>(value: T) -> parts::Handle<T>", "<T>(value: T) -> inner::Handle<T> where T: Clone + Send"),
        ("pub fn internal() {}", "pub fn other(_: u8) {}"),
        ("pub mod parts", "pub use inner::Handle; pub fn more() {} pub mod parts"),
        ("pub limit: u8", "pub limit: u8, pub more: u8"),
        ("First", "First, Second"),
        ("fn read(&self);", "fn read(&self) {} fn write(&self) {}"),
        ("pub fn open", "pub const fn open"),
    ],
)
def test_a_compatible_change_passes(tmp_path: Path, promised: set[str], old: str, new: str) -> None:
    assert old in RELEASED
    assert breaks(promised, document(tmp_path, RELEASED.replace(old, new))) == []


PLAIN = """
pub trait State: 'static {}
#[derive(Clone)] pub struct Chat;
impl State for Chat {}
pub struct Other;
#[derive(Clone)] pub struct Agent<K> { key: K, pub limit: u8 }
impl<K: Copy> Agent<K> {
    pub fn new(key: K) -> Self { loop {} }
    pub fn run<I: Send>(self, input: I) -> Vec<Chat> { loop {} }
}
impl<K> Default for Agent<K> { fn default() -> Self { loop {} } }
pub fn all() -> Vec<Agent<u8>> { loop {} }
"""

GENERIC = """
pub trait State: 'static {}
#[derive(Clone)] pub struct Chat;
impl State for Chat {}
pub struct Other;
#[derive(Clone)] pub struct Agent<K, S: 'static = Chat> { key: K, state: S, pub limit: u8 }
impl<K: Copy> Agent<K> {
    pub fn new(key: K) -> Self { loop {} }
}
impl<S: State, K: Copy> Agent<K, S> {
    pub fn over(key: K) -> Self { loop {} }
    pub fn run<I: Send>(self, input: I) -> Vec<S> { loop {} }
}
impl<K> Default for Agent<K> { fn default() -> Self { loop {} } }
pub fn all() -> Vec<Agent<u8, Chat>> { loop {} }
"""


@pytest.fixture(scope="module")
def plain(tmp_path_factory: pytest.TempPathFactory) -> set[str]:
    return listing(document(tmp_path_factory.mktemp("plain"), PLAIN), promised=set())


def test_a_struct_may_gain_a_parameter_with_a_default(tmp_path: Path, plain: set[str]) -> None:
    assert breaks(plain, document(tmp_path, GENERIC)) == []


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        ("= Chat>", "= Other>", "lost: sample::Agent::run fn"),
        ("Agent<u8, Chat>", "Agent<u8, Other>", "lost: sample::all fn"),
        ("input: I", "input: &I", "lost: sample::Agent::run fn"),
        ("S: State, K", "S: State + Copy, K", "lost: sample::Agent::run fn"),
        ("-> Vec<S>", "-> Vec<S> where S: Copy", "lost: sample::Agent::run fn"),
        ("#[derive(Clone)] pub struct Chat", "pub struct Chat", "lost: sample::Agent impl Clone"),
        ("pub struct Chat;", "pub struct Chat(*const u8);", "lost: sample::Agent impl Send"),
        ("pub limit: u8", "pub limit: S", "lost: sample::Agent.limit field"),
        ("impl<K: Copy> Agent<K>", "impl<K: Copy> Agent<K, Other>", "lost: sample::Agent::new fn"),
        # `Agent::new(1)` cannot be inferred after any of these.
        ("impl<K: Copy> Agent<K>", "impl<K: Copy, S> Agent<K, S>", "lost: sample::Agent::new fn"),
        ("pub fn all", "impl Agent<u8, Other> { pub fn new() {} } pub fn all", "lost: sample::Agent::new fn"),
        ("impl<K> Default for Agent<K>", "impl<K, S> Default for Agent<K, S>", "lost: sample::Agent impl Default"),
    ],
)
def test_a_new_parameter_hides_no_break(tmp_path: Path, plain: set[str], old: str, new: str, report: str) -> None:
    assert old in GENERIC
    assert report in "\n".join(breaks(plain, document(tmp_path, GENERIC.replace(old, new))))


def test_a_parameter_without_a_default_is_a_break(tmp_path: Path, plain: set[str]) -> None:
    source = GENERIC.replace(" = Chat>", ">").replace("Agent<K>", "Agent<K, Chat>")
    assert "lost: sample::Agent struct<T0>" in breaks(plain, document(tmp_path, source))
