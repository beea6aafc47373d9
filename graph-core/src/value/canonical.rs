//! Forms of a value in which different encodings of it are equal.

use super::encoded::Value;
use super::token::Token;

impl Value {
    /// Returns a copy in which every map is sorted by the bytes of its keys. Equal `HashMap`s are
    /// written in different orders, but are equal in this form.
    pub(crate) fn with_sorted_maps(&self) -> Self {
        self.sorted(Self::clone)
    }

    /// Returns a form for comparing a value with a stored one, which may be of format 1.
    ///
    /// Its maps are sorted, and it says no more than that format did: `Some(None)` is `None`, and a
    /// 128-bit integer is its 16 bytes.
    pub(crate) fn canonical(&self) -> Self {
        self.sorted(Self::canonical_scalar)
    }

    /// Sorts every map, and converts every scalar.
    fn sorted(&self, convert: fn(&Self) -> Self) -> Self {
        if let Some(items) = self.items() {
            let items: Vec<Self> = items.iter().map(|item| item.sorted(convert)).collect();
            Self::list(&items)
        } else if let Some(mut entries) = self.entries() {
            for (key, value) in &mut entries {
                *key = key.sorted(convert);
                *value = value.sorted(convert);
            }
            entries.sort_by(|(a, _), (b, _)| a.bytes().cmp(b.bytes()));
            Self::map(entries.iter().map(|(key, value)| (key, value)))
        } else {
            convert(self)
        }
    }

    fn canonical_scalar(&self) -> Self {
        let encoded = match Token::read(&mut self.bytes()) {
            Some(Token::Null { .. }) => Self::encode(&()),
            // Format 1 does not say whether 16 bytes are signed, so all integers are taken to be.
            Some(Token::Unsigned(number)) if number > i128::MAX as u128 => {
                Self::encode(&number.cast_signed())
            }
            Some(Token::Bytes(bytes)) if bytes.len() == 16 => self
                .decode::<i128>()
                .and_then(|number| Self::encode(&number)),
            _ => return self.clone(),
        };
        encoded.unwrap_or_else(|_| self.clone())
    }
}
