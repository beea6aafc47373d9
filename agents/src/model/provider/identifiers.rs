//! Names of tools and ids of calls, in forms that providers take.

use genai::adapter::AdapterKind;
use sha2::{Digest, Sha256};

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '-'
}

fn digest(text: &str, length: usize) -> String {
    hex::encode(Sha256::digest(text))[..length].into()
}

/// A name that every provider takes. The digest keeps `a.b` and `a/b` apart.
pub(super) fn legal_name(name: &str) -> String {
    let begins_well = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    if begins_well && name.len() <= 64 && name.chars().all(is_name_letter) {
        return name.into();
    }
    let letters = name
        .chars()
        .map(|letter| if is_name_letter(letter) { letter } else { '_' });
    let stem: String = letters.take(54).collect();
    let start = if begins_well { "" } else { "_" };
    format!("{start}{stem}_{}", digest(name, 8))
}

/// An id that the vendor takes, whichever model or client made the call.
pub(super) fn legal_id(id: &str, vendor: AdapterKind) -> String {
    let (is_legal, length) = match vendor {
        AdapterKind::Mistral => (
            id.len() == 9 && id.chars().all(|letter| letter.is_ascii_alphanumeric()),
            9,
        ),
        // Kimi wants its ids, such as `functions.search:0`, back as they were.
        AdapterKind::Kimi | AdapterKind::Moonshot => (!id.is_empty(), 32),
        _ => (
            (1..=40).contains(&id.len()) && id.chars().all(is_name_letter),
            32,
        ),
    };
    if is_legal {
        id.into()
    } else {
        digest(id, length)
    }
}
