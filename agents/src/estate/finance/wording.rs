//! Sums in either language.

use crate::estate::amount::{grouped, in_korean};
use crate::estate::language::Language;

pub(super) fn money(won: u64, language: Language) -> String {
    match language {
        Language::Korean => in_korean(won),
        Language::English => format!("{} won", grouped(won)),
    }
}
